// A recurrence's states [slots, rows, channels], checked against the layout that indexes them.
// A state, or a state's gradient, is undefined where the layout has no slots for it.
#pragma once

#include "models/ops/launch.hpp"
#include "models/ops/layout.hpp"

namespace dnamamba::models {

inline const kernels::Packing& packing_of(const Layout& layout, const at::Tensor& activations) {
  TORCH_CHECK(layout.packing().rows == activations.size(0), "the layout is for another batch");
  return layout.packing();
}

inline at::Tensor new_slots(const Operands& operands, int64_t slots, int64_t rows, int64_t channels) {
  return slots == 0 ? at::Tensor() : operands.new_floats({slots, rows, channels});
}

inline const float* incoming(const Operands& operands, const Layout& layout, const at::Tensor& state, int64_t rows,
                             int64_t channels) {
  if (layout.slots_in() == 0) return nullptr;
  TORCH_CHECK(state.defined() && state.size(0) >= layout.slots_in(), "a sequence starts from a state that is missing");
  return operands.floats(state, {state.size(0), rows, channels});
}

// The gradients of the slots on both sides of a backward pass.
struct SlotGradients {
  at::Tensor in, out;
  float* in_data;
  const float* out_data;

  SlotGradients(const Operands& operands, const Layout& layout, const at::Tensor& state_in, const at::Tensor& d_out,
                int64_t rows, int64_t channels)
      : in(new_slots(operands, layout.slots_in(), rows, channels)),
        out(d_out.defined() ? d_out.contiguous() : new_slots(operands, layout.slots_out(), rows, channels)),
        in_data(operands.floats(in, {layout.slots_in(), rows, channels})),
        out_data(operands.floats(out, {layout.slots_out(), rows, channels})) {
    TORCH_CHECK(layout.uses_each_slot_once() && (!in.defined() || in.sizes() == state_in.sizes()),
                "a forked or unused state has no gradient");
    if (out.defined() && !d_out.defined()) out.zero_();
  }
};

}  // namespace dnamamba::models
