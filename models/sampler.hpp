// Draws bases from a backbone, for many sequences at once and a round of steps at a time.
#pragma once

#include <functional>
#include <vector>

#include "models/prepared_model.hpp"

namespace dnamamba::models {

struct Sampling {
  double temperature = 1;  // 0 takes the likeliest base
  int64_t top_k = 4;
};

class Sampler {
 public:
  // Attention sees the last `context` bases. On a GPU, a round is one CUDA graph. The model must outlive it.
  Sampler(const PreparedModel& model, int64_t sequences, int64_t context, int64_t round_steps, Sampling sampling);
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;

  // Lets `count` sequences from the `first` go on with `token`, after what left `state` in slot 0.
  // An empty state stands for nothing before the token.
  void start(int64_t first, int64_t count, const State& state, int64_t token);

  // From uniform numbers [round steps, sequences] to as many of 0 to 3, for A, C, G and T.
  std::vector<uint8_t> draw_round(std::span<const float> uniform);

  [[nodiscard]] int64_t bytes_per_sequence() const;

 private:
  void launch_round() const;

  Arena& arena_;
  Array embedding_, head_, residual_, draws_, choices_;
  Sampling sampling_;
  std::vector<Stepper> steppers_;
  std::function<void()> round_;
};

}  // namespace dnamamba::models
