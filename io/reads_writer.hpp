#pragma once

#include <memory>
#include <optional>
#include <string>

#include "io/bam_writer.hpp"
#include "io/fragments.hpp"

namespace dnamamba::io {

enum class ReadsFormat : uint8_t { as_input, fasta, fastq, bam };

// By its extension. A name without one of theirs, as a stream's is, keeps the input's format.
ReadsFormat reads_format(const std::string& path);

// Copies fragments, which must hold their originals, into FASTA, FASTQ or BAM.
class ReadsWriter {
 public:
  // With a `mate_path`, every fragment must be a pair, and second mates go there. `tagged` reads need BAM.
  ReadsWriter(const std::string& path, const std::string& mate_path, BamOptions bam_options, bool tagged);

  void write(const Fragment& fragment, const std::optional<CallTags>& tags);
  // If nothing was written, the input's SAM header, which may be null, still decides format and header.
  void commit(const std::shared_ptr<sam_hdr_t>& input_header);

 private:
  struct Output {
    explicit Output(const std::string& path);

    ReadsFormat format;
    OutputFile file;
    std::optional<BamWriter> bam;
  };

  void write_text(Output& output, const Record& record, int mate);

  Output first_;
  std::optional<Output> second_;
  BamOptions bam_options_;
  int64_t without_qualities_ = 0;
};

}  // namespace dnamamba::io
