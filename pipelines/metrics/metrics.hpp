// How good a head's outputs are.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "models/format/card.hpp"
#include "pipelines/metrics/learning.hpp"

namespace dnamamba::pipelines {

// The probability at which one of several labels applies.
inline constexpr double kLabelThreshold = 0.5;

struct Metric {
  std::string name;
  std::string of_class;  // empty for all
  double value = 0;      // NaN where it is not defined
  int64_t count = 0;
};

struct Outcomes {
  // For each row: its class's index, a 0 or 1 for each label, or its value.
  std::vector<std::vector<double>> truths;
  std::vector<std::vector<double>> outputs;  // as `head_outputs` gives them
};

// The overall metrics come before those of each class.
std::vector<Metric> measure(const Outcomes& outcomes, const models::Card& card);

// What to choose a model by: MCC, the mean AUROC over labels, or minus the RMSE, as a correlation would ignore scale.
double selection_metric_of(const std::vector<Metric>& metrics, models::Task task);

// `metrics` are those of the outcomes, which are worth so many independent cases.
Learning learning_in(const Outcomes& outcomes, const std::vector<Metric>& metrics, const models::Card& card,
                     int64_t independent);

// For a head that chooses a class.
std::string confusion_tsv(const Outcomes& outcomes, const std::vector<std::string>& classes);

// `metric class value n`, with its header.
std::string metrics_tsv(const std::vector<Metric>& metrics);

}  // namespace dnamamba::pipelines
