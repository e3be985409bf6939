#pragma once

#include <htslib/sam.h>

#include <memory>
#include <optional>
#include <string>

#include "io/output_file.hpp"
#include "io/owned.hpp"
#include "io/producer.hpp"
#include "io/record.hpp"

namespace dnamamba::io {

struct CallTags {
  std::string label;
  int64_t taxid = 0;
  std::optional<double> confidence;
};

struct BamOptions {
  Producer producer;  // for the @PG line
  int64_t threads = 1;
  bool joins_files = false;  // which leaves them unsorted
};

// Copies records with their originals into BAM. Alignments stay as stored, and other reads become unaligned records.
class BamWriter {
 public:
  // The header follows `source`, which may be null. The file must outlive this.
  BamWriter(OutputFile& file, std::shared_ptr<sam_hdr_t> source, const BamOptions& options);
  BamWriter(const BamWriter&) = delete;
  BamWriter& operator=(const BamWriter&) = delete;
  ~BamWriter();

  // `mate` is 1, 2 or 0 for a single read.
  void write(const Record& record, const std::string& name, int mate, const std::optional<CallTags>& tags);
  void close();

 private:
  void copy_alignment(const Record& record);
  void make_unaligned(const Record& record, const std::string& name, int mate);
  void check(bool succeeded) const;

  std::string name_;
  std::shared_ptr<sam_hdr_t> source_;
  Owned<sam_hdr_t, sam_hdr_destroy> header_;
  Owned<bam1_t, bam_destroy1> alignment_{bam_init1()};
  int descriptor_;
  Owned<htsFile, hts_close> file_;
};

}  // namespace dnamamba::io
