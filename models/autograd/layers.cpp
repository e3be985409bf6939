#include "models/autograd/layers.hpp"

#include "models/ops/gemm.hpp"
#include "models/ops/projection.hpp"

namespace dnamamba::models {
namespace {

struct InProjectionBackward {
  Layout layout;
  at::Tensor weight;
  Normed normed;
  Conv conv;

  // From the gradients of the residual, u, the rest and the convolution state, to those of the residual, weight, conv
  // and convolution state.
  Tensors operator()(const Tensors& d_outputs) const {
    const int64_t channels = conv.x.defined() ? conv.x.size(1) : 0;
    const auto dense = [&](const at::Tensor& gradient, int64_t columns) {
      return gradient.defined() ? gradient.contiguous() : normed.values.new_zeros({normed.values.size(0), columns});
    };
    at::Tensor d_normed;
    Tensors d_weight;
    const auto take = [&](const at::Tensor& d_columns, const at::Tensor& their_weight) {
      d_weight.push_back(sum_over_rows(d_columns, normed.values));
      if (d_normed.defined()) return gemm_add(d_normed, d_columns, their_weight);
      d_normed = gemm(d_columns, their_weight);
    };
    Conv::Gradients d_conv;
    if (channels > 0) {
      const at::Tensor d_x = conv.x.new_empty(conv.x.sizes());
      d_conv = conv.backward(layout, dense(d_outputs[1], channels), d_outputs[3], d_x);
      take(d_x, weight.slice(0, 0, channels));
    }
    if (channels < weight.size(0)) take(dense(d_outputs[2], weight.size(0) - channels), weight.slice(0, channels));
    const at::Tensor d_bypass = d_outputs[0].defined() ? d_outputs[0].contiguous() : at::Tensor();
    return {normalise_backward(normed, d_normed, d_bypass), d_weight.size() == 1 ? d_weight[0] : at::cat(d_weight),
            d_conv.parameters, d_conv.conv_state_in};
  }
};

}  // namespace

at::Tensor normalised(const at::Tensor& x) {
  return differentiate({x}, [&](bool) {
    const Normed normed = normalise(x, x.scalar_type());
    return Pass{{normed.values}, [normed](const Tensors& d_out) {
                  return Tensors{normalise_backward(normed, d_out[0].contiguous(), {})};
                }};
  })[0];
}

Projected project_in(const at::Tensor& residual, const at::Tensor& weight, const Layout& layout,
                     at::ScalarType precision) {
  at::Tensor no_conv_state;
  return project_in(residual, weight, {}, layout, precision, no_conv_state);
}

Projected project_in(const at::Tensor& residual, const at::Tensor& weight, const at::Tensor& conv, const Layout& layout,
                     at::ScalarType precision, at::Tensor& conv_state) {
  const Tensors outputs = differentiate({residual, weight, conv, conv_state}, [&](bool needs_gradient) {
    const auto out = InProjection{residual, weight, conv, conv_state}.forward(layout, precision, needs_gradient);
    return Pass{{residual, out.u, out.rest, out.conv_state_out},
                InProjectionBackward{layout, weight, out.normed, {out.x, conv, conv_state}}};
  });
  conv_state = outputs[3];
  return {outputs[0], outputs[1], outputs[2]};
}

at::Tensor project_out(const at::Tensor& residual, const at::Tensor& y, const at::Tensor& weight,
                       std::optional<float> norm_epsilon) {
  return differentiate({residual, y, weight}, [&](bool needs_gradient) {
    const Normed normed = OutProjection{residual, y, weight, norm_epsilon}.forward(needs_gradient);
    return Pass{{residual}, [normed, multiplied = norm_epsilon ? normed.values : y, weight](const Tensors& d_out) {
                  const at::Tensor d_added = d_out[0].to(multiplied.scalar_type()), d_y = gemm(d_added, weight);
                  return Tensors{d_out[0], normed.values.defined() ? normalise_backward(normed, d_y, {}) : d_y,
                                 sum_over_rows(d_added, multiplied)};
                }};
  })[0];
}

}  // namespace dnamamba::models
