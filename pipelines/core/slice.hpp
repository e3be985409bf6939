#pragma once

#include <array>
#include <span>

#include "pipelines/core/symbols.hpp"

namespace dnamamba::pipelines {

// Which positions of a sequence count towards its result.
enum class Readout : uint8_t {
  next_base,  // those followed by A, C, G or T
  mean,       // those that are not N
  last,       // the last that is not N
  masked,     // those that the slice lists
  wanted,     // those where its symbols want an answer
};

// A position in reading direction, and the token that the model is shown there.
struct MaskedBase {
  int64_t position = 0;
  io::Token shown = io::kTokenMask;
};

// One sequence of a packed batch.
struct Slice {
  const io::Bases* bases = nullptr;
  io::Range range;
  io::Strand strand = io::Strand::forward;
  bool resumes = false;                // from the state that the batch before left
  bool goes_on = false;                // in the next batch
  int64_t before = 0;                  // the bases that the state it resumes from has read
  int64_t slot = 0;                    // of those states
  std::span<const MaskedBase> masked;  // its parts do not keep these
  const Symbols* symbols = nullptr;    // in place of bases, and read forward

  [[nodiscard]] int64_t length() const { return range.length(); }

  // A part, counted in reading direction.
  [[nodiscard]] Slice part(int64_t offset, int64_t count) const {
    const int64_t start = strand == io::Strand::forward ? range.start + offset : range.end - offset - count;
    return {.bases = bases, .range = {start, start + count}, .strand = strand, .symbols = symbols};
  }

  // The first `count` bases and the rest, which resumes from them.
  [[nodiscard]] std::array<Slice, 2> divided(int64_t count) const {
    Slice first = part(0, count), rest = part(count, length() - count);
    first.resumes = resumes;
    first.goes_on = goes_on || count < length();
    first.before = before;
    rest.before = before + count;
    rest.resumes = true;
    rest.goes_on = goes_on;
    return {first, rest};
  }

  [[nodiscard]] int64_t known_bases() const { return symbols != nullptr ? length() : bases->known_bases(range); }

  // The same, ending with its last base that is not N. It must have one.
  [[nodiscard]] Slice without_final_ns() const {
    const auto stretches = bases->known_stretches(range);
    return part(
        0, strand == io::Strand::forward ? stretches.back().end - range.start : range.end - stretches.front().start);
  }

  // How many positions the readout marks. For `last`, the whole sequence must have no final Ns.
  [[nodiscard]] int64_t marked(Readout readout) const {
    if (readout == Readout::wanted) return symbols->wanted_in(range);
    if (readout == Readout::masked) return std::ssize(masked);
    if (readout == Readout::last) return goes_on ? 0 : 1;
    return readout == Readout::mean ? known_bases() : part(1, goes_on ? length() : length() - 1).known_bases();
  }
};

}  // namespace dnamamba::pipelines
