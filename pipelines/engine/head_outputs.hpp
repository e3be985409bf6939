#pragma once

#include <vector>

#include "models/prepared_model.hpp"
#include "pipelines/engine/query.hpp"

namespace dnamamba::pipelines {

// What a result of class logits means: each class's calibrated probability (and then the decoy's), each label's
// probability, or the value. It needs a known base.
std::vector<double> head_outputs(const Result& result, const models::Card& card);

// The same for a model with an index.
models::Candidates taxon_candidates(const Result& result, const models::PreparedModel& model);

}  // namespace dnamamba::pipelines
