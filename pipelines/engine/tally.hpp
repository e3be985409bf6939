// The engine's last stage: from the model's outputs to results.
#pragma once

#include <span>

#include "pipelines/engine/batch_planner.hpp"

namespace dnamamba::pipelines {

struct Tally {
  Readout readout;
  std::optional<int64_t> bin;

  // `values` are a ModelStage's rows for the plan.
  void add(const BatchPlan& plan, const float* values, int64_t width) const;
};

}  // namespace dnamamba::pipelines
