#pragma once

#include <memory>

#include "pipelines/datasets/targets.hpp"
#include "pipelines/training/training_job.hpp"

namespace dnamamba::pipelines {

// Give each row its target, as the model's card defines the task. A row that is longer than the window gives a random
// part. `balanced` weights each class inversely to its share. The data and targets must outlive the result.
std::unique_ptr<Objective> make_table_objective(const models::Model& model, const TrainingData& data,
                                                const Targets& targets, bool balanced);

}  // namespace dnamamba::pipelines
