#pragma once

#include <vector>

#include "models/prepared_model.hpp"
#include "pipelines/engine/query.hpp"

namespace dnamamba::pipelines {

// What a result of class logits means: each class's calibrated probability (and then the decoy's), each label's
// probability, or the value. It needs a known base.
std::vector<double> head_outputs(const Result& result, const models::Card& card);

// For a model that labels bases: each class's probabilities or signal, summed over the known bases of both strands. It
// uses the result's bins up.
std::vector<double> class_totals(Result& result, const models::Card& card);

// What a result means for a model with an index.
models::Candidates taxon_candidates(const Result& result, const models::PreparedModel& model);

}  // namespace dnamamba::pipelines
