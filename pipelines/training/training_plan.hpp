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

// What is left of a run, and what that will take.
struct Forecast {
  const RunState& state;
  double rate;    // of all ranks, in bases a second
  int64_t bytes;  // of each rank's tensors

  void announce(int64_t ranks) const;
  // The same, as rows of `item value`.
  [[nodiscard]] std::string tsv() const;

 private:
  [[nodiscard]] double tokens() const;
  [[nodiscard]] double seconds_left() const;
};

}  // namespace dnamamba::pipelines
