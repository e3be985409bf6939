#pragma once

#include "models/autograd/operations_backward.hpp"
#include "models/backbone.hpp"

namespace dnamamba::models {

// A State in tensors, or its gradient.
using TensorState = std::vector<Tensors>;

// It frees what each block kept as it goes. `d_state` is as for block_backward, with an entry for each block.
void backbone_backward(const BackwardContext& context, const Backbone& backbone, std::vector<Backbone::Kept> kept,
                       const at::Tensor& d_features, TensorState& d_state);

}  // namespace dnamamba::models
