// What `pretrain` does where no option says otherwise: the recipe of @base-v2, scaled to the genome and the device.
#pragma once

#include "pipelines/training/training_job.hpp"

namespace dnamamba::pipelines {

// Settles the budget, the length and the copy hints. A resumed run keeps what it began with.
void fit_pretraining(TrainingSetup& setup, const Runtime& runtime, std::optional<bool> copy_hints);

}  // namespace dnamamba::pipelines
