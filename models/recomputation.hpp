// Training on a sequence whose activations would not fit in memory.
#pragma once

#include "models/backbone.hpp"

namespace dnamamba::models {

// Backbone::features of one sequence from zero state, keeping only the state before each stretch of that many rows.
// The backward pass runs each stretch again, last first, and adds to the parameters' gradients as it goes.
at::Tensor recomputed_features(const Backbone& backbone, const at::Tensor& tokens, int64_t stretch_rows,
                               at::ScalarType precision);

}  // namespace dnamamba::models
