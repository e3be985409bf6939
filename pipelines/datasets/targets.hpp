// From a table's labels to what a head should give.
#pragma once

#include "models/format/card.hpp"
#include "pipelines/core/options.hpp"
#include "pipelines/datasets/labelled_rows.hpp"

namespace dnamamba::pipelines {

// For each row: its class's index, a 0 or 1 for each label, or its value.
using Targets = std::vector<std::vector<double>>;

// Labels that could be classes or something else are an error unless the task is chosen.
models::Task choose_task(const LabelledRows& table, TaskChoice choice);

struct LabelCount {
  std::string name;
  int64_t rows = 0;
  size_t first_row = 0;
};

// The head's outputs, in order: by value if all are numbers, else by name.
std::vector<LabelCount> count_labels(const LabelledRows& table, models::Task task);

// Throws at a label that the outputs lack.
Targets read_targets(const LabelledRows& table, models::Task task, const std::vector<std::string>& outputs);

}  // namespace dnamamba::pipelines
