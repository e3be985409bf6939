#include "pipelines/training/replayed_step.hpp"

#include <ATen/ops/stack.h>

#include <algorithm>

namespace dnamamba::pipelines {
namespace {

enum StepScalar : uint8_t { kLossTerms, kStepCount, kLearningRate, kStepScalars };

}  // namespace

ReplayedStep::ReplayedStep(const models::TrainableModel& model, const Objective& objective, AdamW& optimiser,
                           const Inputs& first)
    : model_(model),
      objective_(objective),
      optimiser_(optimiser),
      batch_(first.batch.upload()),
      labels_(first.labels.clone()),
      scalars_(labels_.new_empty({kStepScalars}, at::kFloat)),
      outcome_(scalars_.new_empty({2})) {}

bool ReplayedStep::serves(const Batch& batch) const {
  return std::ranges::equal(batch.sequences(), batch_.layout.sequences(), {}, &kernels::Sequence::length,
                            &kernels::Sequence::length);
}

void ReplayedStep::compute() {
  const Activations activations(model_, batch_, batch_.ids.rows);
  const at::Tensor loss = objective_.loss_sum(activations, labels_) / scalars_[kLossTerms];
  loss.backward();
  outcome_.copy_(at::stack({loss.detach(), optimiser_.update(scalars_[kStepCount], scalars_[kLearningRate])}));
}

const at::Tensor& ReplayedStep::take(const Inputs& inputs) {
  // Libraries make their handles and plans in these, which a recording may not do.
  constexpr int64_t kWarmUpSteps = 2;
  models::Arena& arena = model_.arena;
  inputs.batch.copy_into(batch_);
  labels_.copy_(inputs.labels);
  const models::Array scalars = arena.staging(models::Type::fp32, kStepScalars, 1);
  auto* values = scalars.as<float>();
  values[kLossTerms] = static_cast<float>(std::max<int64_t>(1, inputs.loss_terms));
  values[kStepCount] = static_cast<float>(inputs.step);
  values[kLearningRate] = static_cast<float>(inputs.learning_rate);
  arena.copy(scalars, models::as_array(scalars_));

  if (steps_taken_++ == kWarmUpSteps) replay_ = arena.record([this] { compute(); });
  replay_ ? replay_() : compute();
  return outcome_;
}

}  // namespace dnamamba::pipelines
