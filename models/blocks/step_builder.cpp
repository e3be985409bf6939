#include "models/blocks/step_builder.hpp"

namespace dnamamba::models {

float* StepBuilder::weights(const at::Tensor& tensor) {
  return tensor.defined() ? held_.emplace_back(tensor.detach().contiguous()).data_ptr<float>() : nullptr;
}

float* StepBuilder::state(at::IntArrayRef shape) {
  std::vector<int64_t> sizes{residual_.size(0)};
  sizes.insert(sizes.end(), shape.begin(), shape.end());
  return states_.emplace_back(residual_.new_zeros(sizes)).data_ptr<float>();
}

kernels::StepProjections StepBuilder::projections(const at::Tensor& in_proj, const at::Tensor& out_proj) {
  return {residual_.size(0),
          static_cast<int>(residual_.size(1)),
          static_cast<int>(in_proj.size(0)),
          static_cast<int>(out_proj.size(1)),
          Operands(residual_).floats(residual_, {residual_.size(0), in_proj.size(1)}),
          weights(in_proj),
          weights(out_proj)};
}

kernels::StepConv StepBuilder::conv(const at::Tensor& parameters) {
  return {static_cast<int>(parameters.size(1)), weights(parameters),
          state({kernels::kConvStateRows, parameters.size(1)})};
}

Stepper StepBuilder::stepper_of(std::function<void()> step, int64_t scratch_floats) const {
  int64_t floats = scratch_floats;
  for (const at::Tensor& state : states_) floats += state[0].numel();
  const auto resume = [states = states_](const BlockState& from, int64_t first, int64_t count) {
    for (size_t i = 0; i < states.size(); ++i) states[i].narrow(0, first, count).copy_(from.at(i)[0]);
  };
  return {std::move(step), resume, floats * int64_t{sizeof(float)}};
}

}  // namespace dnamamba::models
