// How large a run's steps are, and how many.
#pragma once

#include "pipelines/training/run_folder.hpp"
#include "pipelines/training/trainer.hpp"
#include "pipelines/training/training_job.hpp"

namespace dnamamba::pipelines {

// A power of two, so that small changes in free memory do not change the result.
int64_t choose_micro_batch(const TrainingOptions& options, const Runtime& runtime, int64_t fitting, int64_t length,
                           int64_t patch);

// One rank's bases a second.
double measure_rate(Trainer& trainer, const Runtime& runtime, int64_t length, int64_t micro_batch_rows, int64_t patch);

Schedule plan_schedule(const TrainingOptions& options, const TrainingJob& job, const models::Config& config,
                       int64_t length, int64_t training_bases, double rate, double seconds_spent);

// With the time that it will take.
void announce(const RunState& state, double rate, int64_t ranks);

}  // namespace dnamamba::pipelines
