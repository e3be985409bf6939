// What a file holds, told by its content. The readers and the guard on outputs both go by this.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "io/base/line_reader.hpp"

namespace dnamamba::io {

enum class Format : uint8_t {
  empty,
  fasta,
  fastq,
  sam,
  bam_or_cram,
  two_bit,
  variants,
  foreign,
  other_text,
  other_binary
};

// A file that is open at its start, in the form that the reader of its format takes.
struct OpenedFile {
  explicit OpenedFile(const std::string& path);

  std::string name;
  Format format = Format::other_binary;
  std::string description;             // such as "FASTQ" or "a zip archive"
  std::string_view conversion;         // of a foreign format, into one that we read
  std::optional<InputFile> raw;        // for htslib's binary formats
  std::unique_ptr<DecodedFile> bytes;  // for 2bit
  std::unique_ptr<LineReader> lines;   // for the rest
};

}  // namespace dnamamba::io
