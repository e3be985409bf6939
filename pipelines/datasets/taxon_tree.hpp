// From the lineages of some genomes to a model's tree.
#pragma once

#include "models/format/card.hpp"
#include "pipelines/datasets/genome_list.hpp"

namespace dnamamba::pipelines {

// Taxa are given by their place in `taxonomy()`.
struct TaxonTree {
  std::vector<std::string> classes;
  std::vector<io::Taxon> taxa;
  std::vector<size_t> modelled, sampled;  // as in IndexCard
  std::vector<size_t> of_files;           // the lowest taxon that holds each
  std::vector<size_t> of_stock;           // where each taxon of the model that it was grafted on now is

  [[nodiscard]] io::Taxonomy taxonomy() const { return {classes, taxa, io::Taxonomy::Kind::open}; }
};

// Its classes are the taxa of the indexed files. It also has the groups of which the files give enough examples, inside
// and beside them, for a model to learn what they look like.
TaxonTree plant_tree(const TaxonFiles& listed);

// The tree of a model with an index, with each lineage joined to the lowest taxon that both have.
TaxonTree graft_tree(const TaxonFiles& listed, const models::Card& stock);

}  // namespace dnamamba::pipelines
