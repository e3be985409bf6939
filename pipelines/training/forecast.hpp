#pragma once

#include "pipelines/training/run_folder.hpp"
#include "pipelines/training/trainer.hpp"

namespace dnamamba::pipelines {

// How a step is shared out.
struct Sharing {
  int64_t ranks, group_size;

  [[nodiscard]] int64_t busy_ranks(int64_t batch_tokens, int64_t length) const {
    return std::min(ranks, kernels::ceil_div(batch_tokens, group_size * length));
  }
};

// What is left of a run, and what that will take.
struct Forecast {
  const RunState& state;
  Sharing sharing;
  double rate;    // of all ranks, in bases a second
  int64_t bytes;  // of each rank's tensors

  void announce() const;
  // The same, as rows of `item value`.
  [[nodiscard]] std::string tsv() const;

 private:
  [[nodiscard]] double tokens() const;
  [[nodiscard]] double seconds_left() const;
};

// One rank's bases a second, on a small sample of short windows.
double trial_rate(Trainer& trainer, const Runtime& runtime, int64_t length, int64_t micro_batch_rows, int64_t patch);

// The rate of all ranks over the steps that are left. A GPU is timed again on a step of each length; a CPU would take
// too long for that, and --max-time has no time for it.
double expected_rate(Trainer& trainer, const Runtime& runtime, const RunState& state, Sharing sharing, double trial);

}  // namespace dnamamba::pipelines
