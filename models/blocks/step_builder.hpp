// Fills in one operation of kernels/step.hpp, and keeps alive what that points to.
#pragma once

#include "models/blocks/block.hpp"
#include "models/ops/launch.hpp"

namespace dnamamba::models {

class StepBuilder {
 public:
  explicit StepBuilder(at::Tensor stream) : stream_(std::move(stream)) {}

  // An undefined tensor gives null.
  float* weights(const at::Tensor& tensor);
  // Zeros of that shape for each sequence. Ask for states in the order of the block's BlockState.
  float* state(at::IntArrayRef shape);
  [[nodiscard]] const BlockState& states() const { return states_; }

  kernels::StepFrame frame(const at::Tensor& in_proj, const at::Tensor& out_proj);
  // Its tails are a state.
  kernels::StepConv conv(const at::Tensor& parameters);

  template <class Operation>
  Stepper finish(Operation operation) {
    kernels::StepFrame& frame = operation.frame;
    frame.scratch_floats = frame.own_floats() + operation.extra_floats();
    frame.scratch = weights(stream_.new_empty({frame.sequences, frame.scratch_floats}));
    return stepper_of([operation, owner = *this] { Operands(owner.stream_).launch(operation); }, frame.scratch_floats);
  }

 private:
  [[nodiscard]] Stepper stepper_of(std::function<void()> step, int64_t scratch_floats) const;

  at::Tensor stream_;
  Tensors held_;
  BlockState states_;
};

}  // namespace dnamamba::models
