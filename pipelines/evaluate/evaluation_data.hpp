// What a model is measured on.
#pragma once

#include "pipelines/datasets/targets.hpp"
#include "pipelines/evaluate/evaluate.hpp"

namespace dnamamba::pipelines {

// The files to read, with their classes if they have any.
struct EvaluationData {
  std::vector<std::string> paths, classes;
  bool is_table = false;

  // Refuses data of a kind that the model cannot be measured on.
  static EvaluationData choose(const EvaluateOptions& options, const models::Card& card);

  [[nodiscard]] LabelledRows read_rows(const EvaluateOptions& options, const models::Card& card) const;
  // Each file's class, by its index in the card.
  [[nodiscard]] std::vector<double> labels(const EvaluateOptions& options, const models::Card& card) const;
};

// Reads the data and throws what `evaluate` would with a model of this card.
void dry_run_evaluation(const EvaluateOptions& options, const models::Card& card);

}  // namespace dnamamba::pipelines
