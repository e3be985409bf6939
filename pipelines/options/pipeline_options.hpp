#pragma once

#include <map>

#include "pipelines/classify/options.hpp"
#include "pipelines/core/training_options.hpp"
#include "pipelines/evaluate/evaluate.hpp"

namespace dnamamba::pipelines {

// Values as they were typed, by their option's long name.
using TypedOptions = std::map<std::string, std::vector<std::string>>;

template <class Options>
struct Stage {
  Options options;
  TypedOptions typed;
};

struct PipelineOptions {
  std::string title;
  std::string output;
  bool dry_run = false, force = false;
  std::optional<Stage<PretrainOptions>> pretrain;
  std::optional<Stage<FinetuneOptions>> finetune;
  std::optional<Stage<EvaluateOptions>> evaluate;
  std::optional<Stage<ClassifyOptions>> classify;
};

}  // namespace dnamamba::pipelines
