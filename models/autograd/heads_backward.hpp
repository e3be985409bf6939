#pragma once

#include "models/autograd/operations_backward.hpp"
#include "models/heads/head.hpp"

namespace dnamamba::models {

// Returns the gradient of the head's features.
at::Tensor head_backward(const BackwardContext& context, const Saved& saved, const at::Tensor& d_output);

// The gradient of the rows that were summed.
at::Tensor masked_sum_backward(const Layout& layout, const Marks& marks, const at::Tensor& d_sums);

}  // namespace dnamamba::models
