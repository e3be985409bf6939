// Fills in one operation of kernels/step.hpp, and keeps alive what that points to.
#pragma once

#include "models/blocks/block.hpp"

namespace dnamamba::models {

class StepBuilder {
 public:
  explicit StepBuilder(StepContext context) : context_(std::move(context)) {}

  [[nodiscard]] const Array& values(WeightId id) const { return context_.weights[id].values; }
  [[nodiscard]] float* floats(WeightId id) const { return values(id).as<float>(); }
  // So many zeros for each sequence. Ask for states in the order of the block's BlockState.
  float* state(int64_t size);
  [[nodiscard]] const BlockState& states() const { return states_; }

  kernels::StepProjections projections(const Weight& in_proj, WeightId out_proj);
  // Also asks for the convolution's state, as `state` does.
  kernels::StepConv conv(const Array& parameters);

  template <class Operation>
  Stepper finish(Operation operation) {
    kernels::StepProjections& projections = operation.projections;
    projections.scratch_floats = kernels::padded_to_tiles(projections.own_floats() + operation.extra_floats());
    projections.scratch = hold(context_.arena.floats(projections.sequences, projections.scratch_floats));
    return stepper_of([operation, owner = *this] { owner.context_.arena.launch(operation); },
                      projections.scratch_floats);
  }

 private:
  float* hold(const Array& array) { return held_.emplace_back(array).as<float>(); }
  [[nodiscard]] Stepper stepper_of(std::function<void()> step, int64_t scratch_floats) const;

  StepContext context_;
  Arrays held_;
  BlockState states_;
};

}  // namespace dnamamba::models
