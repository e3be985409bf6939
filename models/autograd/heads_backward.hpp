#pragma once

#include "models/autograd/operations_backward.hpp"

namespace dnamamba::models {

// Returns the gradient of the head's features.
at::Tensor head_backward(const BackwardContext& context, const Saved& saved, const at::Tensor& d_output);

}  // namespace dnamamba::models
