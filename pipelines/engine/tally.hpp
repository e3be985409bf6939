// The engine's last stage: from the model's outputs to results.
#pragma once

#include <span>

#include "models/prepared_model.hpp"
#include "pipelines/core/batch.hpp"
#include "pipelines/engine/batch_planner.hpp"

namespace dnamamba::pipelines {

struct Tally {
  Readout readout;
  std::optional<int64_t> bin;
  int64_t patch = 1;
  int64_t reverse_shift = 0;  // see models::BaseOutputs

  // `values` are a ModelStage's rows for the plan.
  void add(const BatchPlan& plan, const float* values, int64_t width) const;
};

// For a model with an index: moves the hits of the plan's slices, which the shares hold, to their results, and scores
// each piece of a sequence that has several.
void add_hits_and_pieces(const BatchPlan& plan, std::span<Batch> shares, const models::Array& outputs,
                         const models::PreparedModel& model);

}  // namespace dnamamba::pipelines
