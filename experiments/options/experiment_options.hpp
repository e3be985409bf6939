// What the command line can ask of the studies. docs/benchmarks/studies.md has their recipes.
#pragma once

#include <array>
#include <string_view>

#include "pipelines/core/training_options.hpp"

namespace dnamamba::experiments {

inline constexpr std::array<std::string_view, 13> kStudyNames{
    "selective-copy", "induction",   "state-tracking", "model-size", "context", "copying",   "selection",
    "state-size",     "convolution", "species",        "bytes",      "speed",   "generation"};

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

}  // namespace dnamamba::experiments
