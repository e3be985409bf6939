#pragma once

#include <memory>

#include "pipelines/datasets/taxon_reads.hpp"
#include "pipelines/training/objective.hpp"

namespace dnamamba::pipelines {

// The log-probability of each simulated read's place in the tree. What the first two refer to must outlive it.
std::unique_ptr<Objective> make_taxon_objective(const TaxonGenomes& genomes, const TaxonIndex& index,
                                                TaxonReadRecipe recipe, int64_t min_length);

}  // namespace dnamamba::pipelines
