#pragma once

#include <memory>
#include <string>

#include "io/sequence/record.hpp"

namespace dnamamba::io {

class AlignmentReference;

// Opens the sequence files of one run, which share a reference and a tally.
class SequenceFiles {
 public:
  // `reference` is FASTA or 2bit for CRAM, for bases written as `=` and for intervals, or empty.
  explicit SequenceFiles(const std::string& reference = {}, Originals originals = Originals::dropped);
  SequenceFiles(const SequenceFiles&) = delete;
  SequenceFiles& operator=(const SequenceFiles&) = delete;
  ~SequenceFiles();

  // FASTA, FASTQ, 2bit, SAM, BAM, CRAM or a table, told by content. The reader must not outlive this.
  std::unique_ptr<RecordReader> open(const std::string& path, int64_t threads = 1);

  [[nodiscard]] const AlignmentCounts& counts() const { return counts_; }
  void log_counts() const;

 private:
  std::unique_ptr<AlignmentReference> reference_;
  Originals originals_;
  AlignmentCounts counts_;
};

}  // namespace dnamamba::io
