// From arrays to the pointers of the kernels' plain structs, with their shapes checked.
// A recurrence's state has a row for each slot, and is undefined where the layout has no slots for it.
#pragma once

#include "models/ops/layout.hpp"

namespace dnamamba::models {

// Activations with the type, device and number of rows of `like`.
kernels::Rows rows_like(const Array& like, const Array& activations, int64_t columns);
void* dense_like(const Array& like, const Array& activations, int64_t columns);
// That many dense values. An undefined array gives null.
float* floats_of(const Array& array, int64_t count);

const kernels::Packing& packing_of(const Layout& layout, const Array& activations);

// The state that the layout's sequences resume from, with slots of that size.
const float* incoming(const Layout& layout, const Array& state, int64_t size);
// Uninitialised.
Array new_slots(Arena& arena, int64_t slots, int64_t size);

}  // namespace dnamamba::models
