// The papers' studies, on the product's own trainer and kernels. docs/experiments.md has their recipes.
#pragma once

#include "pipelines/core/training_options.hpp"

namespace dnamamba::experiments {

struct ExperimentOptions {
  pipelines::CommonOptions common;
  std::string study;
  std::string output;  // by default, the study's name
  std::vector<std::string> inputs;
  std::vector<pipelines::ClassFile> classes;
  io::SplitOptions split;
  bool quick = false;
  double budget = 1;  // times the recipe's
  std::optional<double> learning_rate, stop_after;
  std::vector<std::string> only;  // globs of the trials to run
};

std::vector<std::string> study_names();

pipelines::Outcome run_experiment(const ExperimentOptions& options);

}  // namespace dnamamba::experiments
