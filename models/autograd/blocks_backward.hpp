#pragma once

#include "models/autograd/operations_backward.hpp"
#include "models/blocks/saved.hpp"

namespace dnamamba::models {

// From the gradient of the residual after a block, dense, to that before it. `d_state` comes as the gradients of the
// outgoing state's parts, or empty, and leaves as those of the incoming state.
at::Tensor block_backward(const BackwardContext& context, const Saved& saved, const at::Tensor& d_residual,
                          Tensors& d_state);

// A block outside models/blocks saves its backward pass itself, as one of these.
using OwnBackward = std::function<at::Tensor(const BackwardContext&, const at::Tensor& d_residual, Tensors& d_state)>;

// For Mamba3Block::mix. Returns the gradient of the projected rows.
at::Tensor mamba3_mix_backward(const BackwardContext& context, const Mamba3Saved& saved, const at::Tensor& d_residual,
                               Tensors& d_state);

}  // namespace dnamamba::models
