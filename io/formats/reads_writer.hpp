#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>

#include "io/formats/bam_writer.hpp"
#include "io/sequence/fragment.hpp"

namespace dnamamba::io {

enum class ReadsFormat : uint8_t { as_input, fasta, fastq, bam };

// By its extension. A name without one of theirs, as a stream's is, keeps the input's format.
ReadsFormat reads_format(const std::string& path);

struct ReadsPaths {
  std::string first;
  std::string second;          // for second mates; without it, they follow their first
  std::string singles;         // with a second, for reads that have no mate
  bool names_singles = false;  // if not, that file appears only when there are any
};

// Beside the first of the two files that is no stream: 1.singles.fq.gz for 1.fq.gz. Empty if both are streams.
std::string default_singles_path(const std::string& first, const std::string& second);

// Copies fragments, which must hold their originals, into FASTA, FASTQ or BAM.
class ReadsWriter {
 public:
  // `tagged` reads need BAM.
  ReadsWriter(const ReadsPaths& paths, BamOptions bam_options, bool tagged);

  // For a sample that proves to have no pairs: its reads end up in the first file, and the others do not appear.
  void use_one_file();
  void write(const Fragment& fragment, const std::optional<CallTags>& tags);
  // If nothing was written, the inputs' SAM headers still decide format and header.
  void commit(std::span<const std::shared_ptr<sam_hdr_t>> input_headers);

 private:
  struct Output {
    explicit Output(const std::string& path);

    ReadsFormat format;
    OutputFile file;
    std::optional<BamWriter> bam;
  };

  // Null for those that it does not have.
  std::array<Output*, 3> outputs();
  Output& output_for_single(const Record& record);
  void write_record(Output& output, const Record& record, const std::string& name, int mate,
                    const std::optional<CallTags>& tags);
  void write_text(Output& output, const Record& record, int mate);

  Output first_;
  std::optional<Output> second_, singles_;
  BamOptions bam_options_;
  bool names_singles_, keeps_empty_singles_, singles_come_first_ = false;
  int64_t without_qualities_ = 0, singles_written_ = 0;
};

}  // namespace dnamamba::io
