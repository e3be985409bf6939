#pragma once

#include "models/heads/class_head.hpp"
#include "models/heads/taxon_scorer.hpp"

namespace dnamamba::models {

// A pooled head whose outputs, with a read's index hits, are the inputs of its scorer.
class TaxonHead : public PooledHead {
 public:
  TaxonHead(const Features& features, TaxonScorer its_scorer, const Declare& declare)
      : PooledHead(features, its_scorer.outputs(), declare),
        scorer(std::move(its_scorer)),
        scorer_weights(derive(derived_, scorer.declare({declare, derived_, "head.scorer."}))) {}

  const TaxonScorer scorer;
  const WeightId scorer_weights;
};

}  // namespace dnamamba::models
