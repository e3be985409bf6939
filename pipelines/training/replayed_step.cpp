#include "pipelines/training/replayed_step.hpp"

#include <ATen/ops/stack.h>

#include <algorithm>

#include "models/ops/gpu.hpp"

namespace dnamamba::pipelines {
namespace {

enum StepScalar : uint8_t { kLossTerms, kStepCount, kLearningRate, kStepScalars };

}  // namespace

ReplayedStep::ReplayedStep(const models::Model& model, at::ScalarType precision, const Objective& objective,
                           AdamW& optimiser, const Inputs& first)
    : precision_(precision),
      objective_(objective),
      optimiser_(optimiser),
      batch_(first.batch.upload(model)),
      labels_(first.labels.clone()),
      scalars_(batch_.marked.new_empty({kStepScalars})),
      outcome_(batch_.marked.new_empty({2})) {}

bool ReplayedStep::serves(const Batch& batch) const {
  return std::ranges::equal(batch.sequences(), batch_.layout.sequences(), {}, &kernels::Sequence::length,
                            &kernels::Sequence::length);
}

void ReplayedStep::compute() {
  Activations activations = batch_;
  models::State no_state;
  activations.features = batch_.model.backbone().features(batch_.tokens, batch_.layout, precision_, no_state);
  const at::Tensor loss = objective_.loss_sum(activations, labels_) / scalars_[kLossTerms];
  loss.backward();
  outcome_.copy_(at::stack({loss.detach(), optimiser_.update(scalars_[kStepCount], scalars_[kLearningRate])}));
}

const at::Tensor& ReplayedStep::take(const Inputs& inputs) {
  // Libraries make their handles and plans in these, which a recording may not do.
  constexpr int64_t kWarmUpSteps = 2;
  const at::Device device = batch_.model.device();
  inputs.batch.copy_into(batch_);
  labels_.copy_(inputs.labels);
  const at::Tensor scalars = models::staging_tensor({kStepScalars}, at::kFloat, device);
  auto* values = scalars.data_ptr<float>();
  values[kLossTerms] = static_cast<float>(std::max<int64_t>(1, inputs.loss_terms));
  values[kStepCount] = static_cast<float>(inputs.step);
  values[kLearningRate] = static_cast<float>(inputs.learning_rate);
  scalars_.copy_(scalars, /*non_blocking=*/true);

  if (device.is_cuda() && steps_taken_++ == kWarmUpSteps)
    replay_ = models::record_gpu_graph(device.index(), [this] { compute(); });
  replay_ ? replay_() : compute();
  return outcome_;
}

}  // namespace dnamamba::pipelines
