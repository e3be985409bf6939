// A block's two big products with the passes beside them, outside autograd. A GPU fuses them where it can.
#pragma once

#include <optional>

#include "models/ops/operations.hpp"

namespace dnamamba::models {

// (x, rest) = rms(residual)·weightᵀ, and u is the convolution of x. Without `conv` there is only the rest.
struct InProjection {
  at::Tensor residual, weight, conv, conv_state_in;

  struct Outputs {
    at::Tensor u, rest, conv_state_out;
    // For a backward pass, and maybe undefined without one.
    Normed normed;
    at::Tensor x;
  };
  [[nodiscard]] Outputs forward(const Layout& layout, at::ScalarType precision, bool needs_gradient) const;
};

// residual += y·weightᵀ, where y first goes through a norm if there is an epsilon.
struct OutProjection {
  at::Tensor residual, y, weight;
  std::optional<float> norm_epsilon;

  // Returns the norm's results, which may be undefined unless a gradient needs them.
  Normed forward(bool needs_gradient) const;  // NOLINT(modernize-use-nodiscard)
};

}  // namespace dnamamba::models
