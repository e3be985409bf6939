#pragma once

#include <htslib/sam.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "io/sequence/bases.hpp"

namespace dnamamba::io {

struct Original;

// Whether readers keep each record's original beside its bases.
enum class Originals : uint8_t { dropped, kept };

// What a file says of a read's mate, apart from its name.
struct MateClues {
  int flagged = 0;                           // 1 or 2 where SAM flags say so
  int commented = 0;                         // from 1, where the header's comment gives it as Illumina's do
  size_t read_group = 0;                     // a hash of its id
  uint64_t position = 0, mate_position = 0;  // they rise through a file that is sorted by coordinate
};

// A contig, or a read as it was sequenced.
struct Record {
  std::string id;
  Bases bases;
  bool sequence_stored = true;    // false for SEQ `*`
  bool is_duplex_parent = false;  // one strand of a molecule whose duplex read is another record
  MateClues mate;
  int64_t number = 0;  // from 0, among the records of a sample
  std::shared_ptr<const Original> original;
};

// How a file's mates can be found.
enum class MateLayout : uint8_t {
  none,
  fasta,
  fastq,
  flagged,  // the rest are SAM's
  flagged_by_coordinate,
  flagged_by_name,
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

  [[nodiscard]] virtual MateLayout mate_layout() const { return MateLayout::none; }
  // Null unless it reads alignments and keeps their originals.
  [[nodiscard]] virtual std::shared_ptr<sam_hdr_t> sam_header() const { return nullptr; }
};

}  // namespace dnamamba::io
