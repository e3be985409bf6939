// The match model of DNA compressors: it follows earlier copies of the last bases, and says what they go on with.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "io/sequence/bases.hpp"

namespace dnamamba::io {

// What one copy says of the next base. 0 is no copy; the others hold the base, and how well the copy has matched.
// Stored models depend on every rule by which hints are made.
using CopyHint = uint8_t;
inline constexpr int kCopyHintValues = 129;

inline int base_of(CopyHint hint) { return (hint - 1) % 4; }
// From 0, for a copy without a mismatch in 32 bases, to 31.
inline int grade_of(CopyHint hint) { return (hint - 1) / 4; }

// Those of the three best copies, best first.
using CopyHints = std::array<CopyHint, 3>;

// Hints start afresh after so many bases, which bounds their memory.
inline constexpr int64_t kCopyHintBlock = int64_t{1} << 20U;

// For each token of one block, from that token and those before it alone. A copy is found where a 12-mer occurred
// before, on either strand, and is followed through mismatches until better ones displace it.
std::vector<CopyHints> find_copy_hints(std::span<const Token> tokens);

}  // namespace dnamamba::io
