#pragma once

#include <functional>

#include "pipelines/training/adamw.hpp"
#include "pipelines/training/objective.hpp"

namespace dnamamba::pipelines {

// A training step on tensors that stay where they are, so that a GPU can replay it as one CUDA graph. A tiny model's
// step is otherwise all launches. It serves batches whose sequences have the lengths of its first.
class ReplayedStep {
 public:
  struct Inputs {
    const Batch& batch;
    const at::Tensor& labels;
    int64_t loss_terms, step;  // `step` counts from 1
    double learning_rate;
  };

  ReplayedStep(const models::TrainableModel& model, const Objective& objective, AdamW& optimiser, const Inputs& first);

  [[nodiscard]] bool serves(const Batch& batch) const;
  // Returns the loss and the gradient's norm, which the next step overwrites.
  const at::Tensor& take(const Inputs& inputs);

 private:
  void compute();

  const models::TrainableModel& model_;
  const Objective& objective_;
  AdamW& optimiser_;
  DeviceBatch batch_;
  at::Tensor labels_, scalars_, outcome_;
  int64_t steps_taken_ = 0;
  std::function<void()> replay_;
};

}  // namespace dnamamba::pipelines
