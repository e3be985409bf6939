#include "models/ops/operands.hpp"

#include <limits>

namespace dnamamba::models {

kernels::Rows rows_like(const Array& like, const Array& activations, int64_t columns) {
  check(activations.rows == like.rows && activations.columns == columns && activations.type == like.type &&
            activations.device == like.device && activations.stride <= std::numeric_limits<int>::max(),
        "a kernel's activations do not match");
  return activations.as_rows();
}

void* dense_like(const Array& like, const Array& activations, int64_t columns) {
  check(activations.is_dense(), "a kernel needs dense activations");
  return rows_like(like, activations, columns).data;
}

float* floats_of(const Array& array, int64_t count) {
  if (!array.defined()) return nullptr;
  check(array.type == Type::fp32 && array.is_dense() && array.size() == count, "a kernel's array has the wrong shape");
  return array.as<float>();
}

const kernels::Packing& packing_of(const Layout& layout, const Array& activations) {
  check(layout.packing().rows == activations.rows && layout.arena().device() == activations.device,
        "the layout is for another batch");
  return layout.packing();
}

const float* incoming(const Layout& layout, const Array& state, int64_t size) {
  if (layout.slots_in() == 0) return nullptr;
  check(state.defined() && state.rows >= layout.slots_in(), "a sequence starts from a state that is missing");
  return floats_of(state, state.rows * size);
}

Array new_slots(Arena& arena, int64_t slots, int64_t size) { return slots == 0 ? Array() : arena.floats(slots, size); }

}  // namespace dnamamba::models
