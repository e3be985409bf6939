#pragma once

#include "io/sequence/genome.hpp"
#include "io/sequence/kmer_table.hpp"

namespace dnamamba::io {

// The classes that hold each k-mer which several do. A table keeps only their common ancestor, and so cannot say what
// it would hold without one of them.
class SharedKmers {
 public:
  struct Holder {
    uint64_t hash = 0;
    uint32_t taxon = 0;

    auto operator<=>(const Holder&) const = default;
  };

  SharedKmers() = default;
  explicit SharedKmers(std::vector<Holder> holders);

  [[nodiscard]] std::span<const Holder> holders_of(uint64_t hash) const;

 private:
  std::vector<Holder> holders_;
};

struct IndexedStretch {
  Interval interval;
  size_t taxon = 0;           // a class
  bool only_repeats = false;  // leaves out the k-mers that occur once in all such stretches
};

struct BuiltTable {
  KmerTable table;
  SharedKmers shared;
  int64_t kmers = 0;
};

BuiltTable build_kmer_table(const Genome& genome, std::span<const IndexedStretch> stretches, const Taxonomy& taxonomy,
                            KmerSampling sampling);

}  // namespace dnamamba::io
