#include "pipelines/training/schedule.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace dnamamba::pipelines {

double Schedule::progress(double steps_done, double seconds_spent) const {
  return std::min(1.0, std::max(steps_done / static_cast<double>(steps), seconds ? seconds_spent / *seconds : 0));
}

double Schedule::learning_rate(double progress) const {
  constexpr double kWarmup = 0.1, kFloor = 1e-3;
  constexpr double kMostHeldWarmupSteps = 500;
  if (recipe.holds_rate)
    return peak_learning_rate *
           std::min(1.0, progress / std::min(kWarmup, kMostHeldWarmupSteps / static_cast<double>(steps)));
  if (progress < kWarmup) return peak_learning_rate * progress / kWarmup;
  const double cosine = (1 + std::cos(std::numbers::pi * (progress - kWarmup) / (1 - kWarmup))) / 2;
  return peak_learning_rate * (kFloor + (1 - kFloor) * cosine);
}

int64_t Schedule::length_at(double progress) const {
  const int64_t shortest = recipe.first_length;
  if (!length_warmup || length <= shortest) return length;
  const auto stages = static_cast<double>(std::bit_width(static_cast<uint64_t>((length - 1) / shortest)));
  const double stage = recipe.shares_lengths_evenly ? progress * (stages + 1) : 2 * progress * stages;
  return stage < stages ? shortest << static_cast<unsigned>(stage) : length;
}

int64_t default_batch_tokens(double tokens, double steps) {
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::clamp(tokens / steps, 0x1p12, 0x1p20))));
}

}  // namespace dnamamba::pipelines
