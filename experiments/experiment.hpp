// The papers' studies, on the product's own trainer and kernels.
#pragma once

#include "experiments/options/experiment_options.hpp"

namespace dnamamba::experiments {

pipelines::Outcome run_experiment(const ExperimentOptions& options);

}  // namespace dnamamba::experiments
