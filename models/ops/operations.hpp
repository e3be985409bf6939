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
  at::Tensor x, parameters, conv_state_in;

  // Writes u and returns the outgoing convolution states.
  [[nodiscard]] at::Tensor forward(const Layout& layout, const at::Tensor& u) const;

  struct Gradients {
    at::Tensor parameters, conv_state_in;
  };
  [[nodiscard]] Gradients backward(const Layout& layout, const at::Tensor& d_u, const at::Tensor& d_conv_state_out,
                                   const at::Tensor& d_x) const;
};

struct Scan {
  at::Tensor u, z, selection, dt_weight, dt_bias, a, d, state_in;

  struct Outputs {
    at::Tensor state_out, sub_chunk_states;
  };
  // Writes y.
  [[nodiscard]] Outputs forward(const Layout& layout, const at::Tensor& y, bool keep_sub_chunk_states) const;

  struct Gradients {
    at::Tensor u, selection, dt_weight, dt_bias, a, d, state_in;
  };
  // Writes d_z.
  [[nodiscard]] Gradients backward(const Layout& layout, const at::Tensor& sub_chunk_states, const at::Tensor& d_y,
                                   const at::Tensor& d_state_out, const at::Tensor& d_z) const;
};

// Rows of an fp32 table, which must have one for each token.
at::Tensor look_up(const at::Tensor& table, const at::Tensor& tokens);

// [sequences, width] from fp32 [rows, width] and a boolean [rows].
at::Tensor masked_sum(const Layout& layout, const at::Tensor& x, const at::Tensor& mask);

}  // namespace dnamamba::models
