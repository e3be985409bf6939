#pragma once

#include <htslib/sam.h>

#include <optional>
#include <span>
#include <string>

#include "io/base/output_file.hpp"
#include "io/base/producer.hpp"
#include "io/formats/input_order.hpp"
#include "io/formats/joined_header.hpp"
#include "io/sequence/fragment.hpp"

namespace dnamamba::io {

struct CallTags {
  std::string label;
  int64_t taxid = 0;
  std::optional<double> confidence;
};

struct BamOptions {
  Producer producer;  // for the @PG line
  int64_t threads = 1;
  bool joins_files = false;      // which leaves them unsorted
  bool has_later_files = false;  // whose headers must be seen before anything is written
};

// Copies records with their originals into BAM, in the input's order. Alignments stay as stored, and other reads become
// unaligned records.
class BamWriter {
 public:
  // The file must outlive this.
  BamWriter(OutputFile& file, BamOptions options);
  BamWriter(const BamWriter&) = delete;
  BamWriter& operator=(const BamWriter&) = delete;
  ~BamWriter();

  // `mate` is 1, 2 or 0 for a single read.
  void add(const Record& record, const std::string& name, int mate, const std::optional<CallTags>& tags);
  // No record below that number will be added.
  void settle(int64_t number);
  // With the headers of all inputs, of which some may have given no record.
  void close(std::span<const std::shared_ptr<sam_hdr_t>> sources);

 private:
  Alignment copy_alignment(const Original& original);
  [[nodiscard]] Alignment make_unaligned(const Original& original, const std::string& name, int mate) const;
  [[nodiscard]] std::string checked_name(std::string_view name) const;
  void write_header_once();
  void write(const bam1_t* alignment);
  void check(bool succeeded) const;

  std::string name_;
  BamOptions options_;
  JoinedHeader header_;
  InputOrder order_;
  int descriptor_;
  Owned<htsFile, hts_close> file_;
  bool has_header_ = false;
};

}  // namespace dnamamba::io
