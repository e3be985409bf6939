// The one notion of "the same sequence", by which splits keep copies of a held-out sequence out of training.
#pragma once

#include <span>
#include <vector>

#include "io/sequence/genome.hpp"

namespace dnamamba::io {

// Equal for a sequence and its reverse complement.
uint64_t strandless_checksum(const Bases& bases);

// Two sequences are near copies if, on either strand and with at most one edit in eight, four fifths of the shorter
// align, or half of it and at least 20 bases do where their ends overlap.
//
// Only pairs that share a sampled k-mer are aligned, and each sequence with a few others for each k-mer. So the time
// grows with the bases, and the most distant copies may be missed.
struct Copies {
  explicit Copies(std::span<const Contig> sequences);

  // For each sequence, a number that it shares with its exact copies on either strand. The numbers follow the
  // checksums, so they do not depend on the sequences' order.
  std::vector<size_t> distinct;
  std::vector<std::vector<size_t>> near;  // by those numbers
};

}  // namespace dnamamba::io
