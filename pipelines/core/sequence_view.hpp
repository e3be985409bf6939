#pragma once

#include "io/sequence/bases.hpp"

namespace dnamamba::pipelines {

// A stretch of bases, read on one strand. It does not own them.
struct SequenceView {
  const io::Bases* bases = nullptr;
  io::Range range;
  io::Strand strand = io::Strand::forward;

  [[nodiscard]] int64_t length() const { return range.length(); }
  [[nodiscard]] int64_t known_bases() const { return bases->known_bases(range); }
  void write_tokens(io::Token* to) const { bases->write_tokens(range, strand, to); }

  // A part, counted in reading direction.
  [[nodiscard]] SequenceView part(int64_t offset, int64_t count) const {
    const int64_t start = strand == io::Strand::forward ? range.start + offset : range.end - offset - count;
    return {bases, {start, start + count}, strand};
  }

  // The same, ending with its last base that is not N. It must have one.
  [[nodiscard]] SequenceView without_final_ns() const {
    const auto stretches = bases->known_stretches(range);
    return part(
        0, strand == io::Strand::forward ? stretches.back().end - range.start : range.end - stretches.front().start);
  }
};

}  // namespace dnamamba::pipelines
