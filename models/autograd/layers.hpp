// Differentiable pieces that blocks are put together from.
#pragma once

#include <optional>

#include "models/autograd/gradient.hpp"
#include "models/autograd/weights.hpp"
#include "models/ops/layout.hpp"

namespace dnamamba::models {

// A norm of each row, without its weight.
at::Tensor normalised(const at::Tensor& x);

struct Projected {
  at::Tensor residual;  // the same values; using this one saves a pass over its gradient
  at::Tensor convolved, rest;
};

// rms(residual)·weightᵀ, where the caller has folded the norm's weight into that one.
Projected project_in(const at::Tensor& residual, const at::Tensor& weight, const Layout& layout,
                     at::ScalarType precision);
// The same, with a convolution and its SiLU on the first columns. `conv_state` is replaced by the outgoing one.
Projected project_in(const at::Tensor& residual, const at::Tensor& weight, const at::Tensor& conv, const Layout& layout,
                     at::ScalarType precision, at::Tensor& conv_state);
// Adds y·weightᵀ to the residual, in place. With an epsilon, y first goes through a norm.
at::Tensor project_out(const at::Tensor& residual, const at::Tensor& y, const at::Tensor& weight,
                       std::optional<float> norm_epsilon = {});

}  // namespace dnamamba::models
