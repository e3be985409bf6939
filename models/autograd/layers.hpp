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
  at::Tensor stream;  // the same values; using this one saves a pass over its gradient
  at::Tensor convolved, rest;
};

// rms(stream)·weightᵀ, where the caller has folded the norm's weight into that one.
Projected project_in(const at::Tensor& stream, const at::Tensor& weight, const Layout& layout,
                     at::ScalarType precision);
// The same, with a convolution and its SiLU on the first columns. `tail` is replaced by the outgoing one.
Projected project_in(const at::Tensor& stream, const at::Tensor& weight, const at::Tensor& conv, const Layout& layout,
                     at::ScalarType precision, at::Tensor& tail);
// Adds y·weightᵀ to the stream, in place. With an epsilon, y first goes through a norm.
at::Tensor project_out(const at::Tensor& stream, const at::Tensor& y, const at::Tensor& weight,
                       std::optional<float> norm_epsilon = {});

}  // namespace dnamamba::models
