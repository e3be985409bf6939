#pragma once

#include <cstdint>
#include <optional>

#include "pipelines/core/options.hpp"

namespace dnamamba::pipelines {

// How a run is laid out. It is fixed when the run starts, and its checkpoints keep it.
struct Schedule {
  int64_t steps = 1;
  int64_t batch_tokens = 1;
  int64_t length = 1;
  bool length_warmup = false;
  double peak_learning_rate = 0;
  std::optional<double> seconds;  // the schedule also ends after this much training
  Recipe recipe;                  // from the run's options, not from its checkpoint

  // From 0 to 1, by steps or by time, whichever is ahead.
  [[nodiscard]] double progress(double steps_done, double seconds_spent) const;

  // A linear rise over the first tenth, then a cosine down to a thousandth of the peak.
  [[nodiscard]] double learning_rate(double progress) const;

  // With warm-up, the first half of the run, or by some recipes nearly all, is shared evenly among the powers of two
  // times the recipe's first length.
  [[nodiscard]] int64_t length_at(double progress) const;
};

// A power of two that gives about so many steps, up to the paper's 2^20.
int64_t default_batch_tokens(double tokens, double steps = 1024);

}  // namespace dnamamba::pipelines
