// Pretraining, fine-tuning, evaluation and classification as one chain. docs/pipeline.md has the rules.
#pragma once
#include "pipelines/options/pipeline_options.hpp"

namespace dnamamba::pipelines {

Outcome run_pipeline(const PipelineOptions& options);

}  // namespace dnamamba::pipelines
