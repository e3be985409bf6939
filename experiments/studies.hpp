// The studies. Each keeps a reference to the options, which must outlive it.
#pragma once

#include "experiments/trial.hpp"

namespace dnamamba::experiments {

Study selective_copy_study(const ExperimentOptions& options);
Study induction_study(const ExperimentOptions& options);
Study state_tracking_study(const ExperimentOptions& options);

Study model_size_study(const ExperimentOptions& options);
Study context_study(const ExperimentOptions& options);
Study copying_study(const ExperimentOptions& options);
Study selection_study(const ExperimentOptions& options);
Study state_size_study(const ExperimentOptions& options);
Study convolution_study(const ExperimentOptions& options);

Study species_study(const ExperimentOptions& options);
Study bytes_study(const ExperimentOptions& options);

Study speed_study(const ExperimentOptions& options);
Study generation_study(const ExperimentOptions& options);

}  // namespace dnamamba::experiments
