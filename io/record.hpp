#pragma once

#include <htslib/sam.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "io/bases.hpp"

namespace dnamamba::io {

struct Original;

// Whether readers keep each record's original beside its bases.
enum class Originals : uint8_t { dropped, kept };

// A contig, or a read as it was sequenced.
struct Record {
  std::string id;
  Bases bases;
  bool sequence_stored = true;  // false for SEQ `*`
  int mate = 0;                 // 1 or 2 where SAM flags say so
  std::shared_ptr<const Original> original;
};

// What the run summary says of SAM, BAM and CRAM input.
struct AlignmentCounts {
  int64_t skipped_secondary = 0;
  int64_t skipped_supplementary = 0;
  int64_t duplicates = 0;
  int64_t failed_qc = 0;
  int64_t hard_clipped = 0;
};

class RecordReader {
 public:
  RecordReader() = default;
  RecordReader(const RecordReader&) = delete;
  RecordReader& operator=(const RecordReader&) = delete;
  virtual ~RecordReader() = default;

  // Empty at the end of an intact file; a damaged one throws.
  virtual std::optional<Record> next() = 0;

  [[nodiscard]] virtual bool sorted_by_coordinate() const { return false; }
  // Null unless it reads alignments and keeps their originals.
  [[nodiscard]] virtual std::shared_ptr<sam_hdr_t> sam_header() const { return nullptr; }
};

}  // namespace dnamamba::io
