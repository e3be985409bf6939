// The k-mers that an index holds and a read looks up: canonical ones, chosen by a hash, so both choose the same.
#pragma once

#include <bit>
#include <span>
#include <vector>

#include "io/sequence/bases.hpp"
#include "io/sequence/taxonomy.hpp"

namespace dnamamba::io {

inline constexpr int64_t kShortestIndexKmer = 15, kLongestIndexKmer = 31, kSparsestIndex = 1024;

inline bool is_index_density(int64_t density) {
  return density <= kSparsestIndex && std::has_single_bit(static_cast<uint64_t>(density)) && density > 0;
}

struct KmerSampling {
  int64_t length = 0;
  int64_t density = 0;  // one k-mer in so many, a power of two; those of a sparser sample are among them
};

// A sampled k-mer, and what an index says of it.
struct Kmer {
  static constexpr int32_t kMiss = -1;

  uint64_t hash = 0;
  int32_t position = 0;   // of its last base
  uint32_t lot = 0;       // a second hash, which decides the densities that sample it
  int32_t taxon = kMiss;  // the lowest common ancestor of the classes that hold it
  int16_t density = 0;    // of the densest of those
  bool repeats = false;   // whether the index met it more than once

  [[nodiscard]] bool is_sampled_at(int64_t at_density) const { return (lot * at_density) >> 32U == 0; }
  [[nodiscard]] bool is_hit() const { return taxon != kMiss; }

  void add_holder(size_t holder, int64_t its_density, const Taxonomy& taxonomy);
  void forget_holders() { *this = {hash, position, lot}; }
};

// Replaces `kmers` with those of the tokens, in order. It leaves out any that holds an N, or is nearly a tandem repeat
// of a unit of up to seven bases: unrelated genomes share those.
void sample_kmers(std::span<const Token> tokens, KmerSampling sampling, std::vector<Kmer>& kmers);

}  // namespace dnamamba::io
