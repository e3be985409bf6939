// The k-mer tables of some genomes, and what they would say of a read under other circumstances.
#pragma once

#include "io/sequence/kmer_table_builder.hpp"
#include "io/sources/split.hpp"
#include "pipelines/datasets/taxon_tree.hpp"

namespace dnamamba::pipelines {

inline constexpr int64_t kDefaultIndexKmer = 21, kDefaultIndexDensity = 8;

struct TaxonGenomes {
  const io::Genome& genome;
  const io::Split& split;
  const TaxonFiles& listed;
  const TaxonTree& tree;
};

// What a read's k-mers are not allowed to find.
struct Hiding {
  std::optional<size_t> clade;  // as if its genomes had never been given
  io::Range locus;              // of the read: as if only the rest of its genome had been
  // Unless 0, the seed of a choice of classes that are then indexed at the default density. A model that will be
  // grafted on must learn that a class can be denser than its neighbours.
  int64_t regrafting = 0;
};

class TaxonIndex {
 public:
  // It holds all of each indexed file but what the split leaves out or keeps for testing. `stock` is the index that it
  // is grafted on, in the new tree's numbers.
  TaxonIndex(const TaxonGenomes& genomes, int64_t density, std::optional<io::KmerIndex> stock);

  [[nodiscard]] const io::KmerIndex& index() const { return index_; }
  [[nodiscard]] const io::Taxonomy& taxonomy() const { return taxonomy_; }
  [[nodiscard]] bool holds_only_repeats_of(size_t file) const { return only_repeats_[file]; }

  [[nodiscard]] std::vector<io::Kmer> look_up(std::span<const io::Token> tokens, const Hiding& hiding) const;

 private:
  void hide(io::Kmer& kmer, const Hiding& hiding) const;
  [[nodiscard]] int64_t density_of(size_t taxon, const Hiding& hiding) const;

  io::Taxonomy taxonomy_;
  std::vector<int64_t> densities_;  // of each class
  std::vector<bool> only_repeats_;  // for each file
  std::vector<io::KmerTable> stock_;
  std::optional<io::BuiltTable> densest_;  // of all its genomes
  io::KmerIndex index_;
};

}  // namespace dnamamba::pipelines
