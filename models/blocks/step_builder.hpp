// Fills in one operation of kernels/step.hpp, and keeps alive what that points to.
#pragma once

#include "models/blocks/block.hpp"
#include "models/ops/launch.hpp"

namespace dnamamba::models {

class StepBuilder {
 public:
  explicit StepBuilder(at::Tensor residual) : residual_(std::move(residual)) {}

  // An undefined tensor gives null.
  float* weights(const at::Tensor& tensor);
  // Zeros of that shape for each sequence. Ask for states in the order of the block's BlockState.
  float* state(at::IntArrayRef shape);
  [[nodiscard]] const BlockState& states() const { return states_; }

  kernels::StepProjections projections(const at::Tensor& in_proj, const at::Tensor& out_proj);
  // Its convolution states are a state.
  kernels::StepConv conv(const at::Tensor& parameters);

  template <class Operation>
  Stepper finish(Operation operation) {
    kernels::StepProjections& projections = operation.projections;
    projections.scratch_floats = projections.own_floats() + operation.extra_floats();
    projections.scratch = weights(residual_.new_empty({projections.sequences, projections.scratch_floats}));
    return stepper_of([operation, owner = *this] { Operands(owner.residual_).launch(operation); },
                      projections.scratch_floats);
  }

 private:
  [[nodiscard]] Stepper stepper_of(std::function<void()> step, int64_t scratch_floats) const;

  at::Tensor residual_;
  Tensors held_;
  BlockState states_;
};

}  // namespace dnamamba::models
