// The kernels on tensors, outside autograd. Shapes and maths are in the headers of kernels/.
// A state, or a state's gradient, is undefined where the layout has no slots for it.
#pragma once

#include <ATen/core/Tensor.h>

#include "kernels/rms_norm.hpp"
#include "models/ops/layout.hpp"

namespace dnamamba::models {

struct Normed {
  at::Tensor values, scale;
  at::ScalarType source_type;
};

Normed normalise(const at::Tensor& x, at::ScalarType precision, float epsilon = kernels::kNormEpsilon);
void normalise_in_place(const at::Tensor& x);
// `d_bypass` may be undefined.
at::Tensor normalise_backward(const Normed& normed, const at::Tensor& d_normed, const at::Tensor& d_bypass);

struct Conv {
  at::Tensor x, parameters, tail_in;

  // Writes u and returns the outgoing tails.
  [[nodiscard]] at::Tensor forward(const Layout& layout, const at::Tensor& u) const;

  struct Gradients {
    at::Tensor parameters, tail_in;
  };
  [[nodiscard]] Gradients backward(const Layout& layout, const at::Tensor& d_u, const at::Tensor& d_tail_out,
                                   const at::Tensor& d_x) const;
};

struct Scan {
  at::Tensor u, z, selection, dt_weight, dt_bias, a, d, state_in;

  struct Outputs {
    at::Tensor state_out, tile_states;
  };
  // Writes y.
  [[nodiscard]] Outputs forward(const Layout& layout, const at::Tensor& y, bool keep_tile_states) const;

  struct Gradients {
    at::Tensor u, selection, dt_weight, dt_bias, a, d, state_in;
  };
  // Writes d_z.
  [[nodiscard]] Gradients backward(const Layout& layout, const at::Tensor& tile_states, const at::Tensor& d_y,
                                   const at::Tensor& d_state_out, const at::Tensor& d_z) const;
};

// Rows of an fp32 table, which must have one for each token.
at::Tensor look_up(const at::Tensor& table, const at::Tensor& tokens);

// [sequences, width] from fp32 [rows, width] and a boolean [rows].
at::Tensor masked_sum(const Layout& layout, const at::Tensor& x, const at::Tensor& mask);

}  // namespace dnamamba::models
