// The jobs that train a model.
#pragma once

#include "pipelines/core/training_options.hpp"

namespace dnamamba::pipelines {

Outcome pretrain(const PretrainOptions& options);
Outcome finetune(const FinetuneOptions& options);

}  // namespace dnamamba::pipelines
