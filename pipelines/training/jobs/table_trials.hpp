// Chooses a table's head and strands by how a linear model of each kind does on the validation rows. That takes
// seconds, where trials of the network would take as long as its training.
#pragma once

#include "pipelines/datasets/targets.hpp"
#include "pipelines/training/training_job.hpp"

namespace dnamamba::pipelines {

struct TableReading {
  std::optional<bool> aligned, both_strands;
};

// Fills in what is empty. The card has the task and the outputs. An aligned head needs rows of one length.
TableReading choose_by_trials(TableReading given, const TrainingData& data, const Targets& targets,
                              const models::Card& card);

}  // namespace dnamamba::pipelines
