// The options of the commands that a pipeline chains. Each list keeps a reference to its target.
#pragma once

#include "pipelines/classify/options.hpp"
#include "pipelines/evaluate/evaluate.hpp"
#include "src/cli/command.hpp"

namespace dnamamba::cli {

Options options_for(pipelines::PretrainOptions& target);
Options options_for(pipelines::FinetuneOptions& target);
Options options_for(pipelines::EvaluateOptions& target);
Options options_for(pipelines::ClassifyOptions& target);

}  // namespace dnamamba::cli
