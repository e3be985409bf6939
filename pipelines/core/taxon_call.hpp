// From a model's probabilities to a place in its tree.
#pragma once

#include <span>
#include <vector>

#include "models/heads/taxon_scorer.hpp"

namespace dnamamba::pipelines {

struct TaxonCall {
  size_t taxon = io::Taxonomy::kRoot;
  double confidence = 0;
};

// Any probabilities after the classes' own do not count.
size_t likeliest_class(std::span<const double> probabilities, size_t class_count);

// The lowest taxon whose classes together reach the threshold, and the likeliest if several do. One that holds every
// class is no call. `probabilities` has one for each class, and any after those belong to the root alone.
TaxonCall call_taxon(const io::Taxonomy& taxonomy, std::span<const double> probabilities, double threshold);

// The same among a read's candidates in an open tree.
TaxonCall call_taxon(const models::Candidates& candidates, double threshold);

}  // namespace dnamamba::pipelines
