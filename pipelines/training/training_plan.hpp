// How large a run's steps are, and how many.
#pragma once

#include "pipelines/training/schedule.hpp"
#include "pipelines/training/training_job.hpp"

namespace dnamamba::pipelines {

// A power of two, so that small changes in free memory do not change the result.
int64_t choose_micro_batch(const TrainingOptions& options, const Runtime& runtime, int64_t fitting, int64_t length,
                           int64_t patch);

Schedule plan_schedule(const TrainingOptions& options, const TrainingJob& job, const models::Config& config,
                       int64_t length, int64_t group_size, int64_t training_bases, double rate, double seconds_spent);

}  // namespace dnamamba::pipelines
