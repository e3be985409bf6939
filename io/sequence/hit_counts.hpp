// What a sequence's k-mers say of each taxon that they hit, and of its ancestors.
#pragma once

#include <array>
#include <bit>
#include <span>
#include <vector>

#include "io/sequence/sampled_kmers.hpp"
#include "io/sequence/taxonomy.hpp"

namespace dnamamba::io {

struct HitCounts {
  // Neighbouring k-mers overlap, and a relative matches in a few conserved genes. Counting the blocks of bases that
  // hold a hit tells both from matches all along a read.
  static constexpr int32_t kShortBlock = 32, kLongBlock = 256;

  struct Clade {
    uint32_t taxon = 0;
    uint32_t parent = 0;  // its place in `clades`
    float direct = 0;     // hits of the taxon itself; the rest count those below it too
    float hits = 0, repeats = 0, short_blocks = 0, long_blocks = 0;
    int32_t density = kSparsestIndex;  // of the densest class that was hit in it
    int32_t busiest = 0;               // the most short blocks with a hit, among any eight in a row

    // Whether some part of the sequence is its own, whatever the rest is. Chance hits are too scattered for that.
    [[nodiscard]] bool has_stretch() const { return busiest >= 4; }
  };

  int64_t bases = 0;  // other than N
  // The k-mers that were looked up, by the highest power of two whose density samples them.
  std::array<int32_t, std::bit_width(uint64_t{kSparsestIndex})> kmers{};
  std::vector<Clade> clades;  // parents first, from the root; empty without a hit

  HitCounts() = default;
  HitCounts(int64_t known_bases, std::span<const Kmer> looked_up, const Taxonomy& taxonomy);

  // How many of its k-mers a class of that density, a power of two, could have held.
  [[nodiscard]] int64_t kmers_at(int64_t density) const;

  // Of another piece or mate.
  void add(HitCounts&& more);
};

}  // namespace dnamamba::io
