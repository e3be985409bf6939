// How good a model is on data like that of its training.
#pragma once

#include "pipelines/core/options.hpp"
#include "pipelines/core/training_options.hpp"

namespace dnamamba::pipelines {

struct EvaluateOptions {
  InferenceOptions inference{.model = kDefaultBaseModel};  // its inputs are genomes without a class
  std::string table, samples;
  std::vector<std::string> label_columns;
  std::vector<ClassFile> classes;
  LabelFiles labels;
  bool plus_strand_only = false;
  std::optional<io::Part> part;             // only what the model's split.bed gives to it
  std::vector<std::string> training_files;  // where those that its card lists now lie
  std::string confusion;
};

void evaluate(const EvaluateOptions& options);

}  // namespace dnamamba::pipelines
