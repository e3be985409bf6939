// From a command's options to its TrainingJob.
#pragma once

#include "pipelines/training/training_job.hpp"

namespace dnamamba::pipelines {

// A job refers to data that `with_job` holds, so it is valid only during the callback.
using JobUser = std::function<void(const TrainingOptions&, const TrainingJob&)>;
void with_job(const PretrainOptions& options, const JobUser& use);
void with_job(const FinetuneOptions& options, const JobUser& use);

template <class Options>
Outcome run_job(const Options& options) {
  Outcome outcome;
  with_job(options, [&](const auto& training, const auto& job) { outcome = run_training_job(training, job); });
  return outcome;
}

}  // namespace dnamamba::pipelines
