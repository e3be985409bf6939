#include "models/layers.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>

#include <cmath>

#include "kernels/causal_conv.hpp"
#include "models/products.hpp"
#include "models/projection.hpp"

namespace dnamamba::models {
namespace {

Initialiser fan_in_uniform(int64_t fan_in, double divisor = 1) {
  return uniform_within(1 / std::sqrt(static_cast<double>(fan_in)) / divisor);
}

struct InProjectionBackward {
  Layout layout;
  at::Tensor weight;
  Normed normed;
  Conv conv;

  // From the gradients of the stream, u, the rest and the tail, to those of the stream, weight, conv and tail.
  Tensors operator()(const Tensors& d_outputs) const {
    const int64_t channels = conv.x.defined() ? conv.x.size(1) : 0;
    const auto dense = [&](const at::Tensor& gradient, int64_t columns) {
      return gradient.defined() ? gradient.contiguous() : normed.values.new_zeros({normed.values.size(0), columns});
    };
    at::Tensor d_normed;
    Tensors d_weight;
    const auto take = [&](const at::Tensor& d_columns, const at::Tensor& their_weight) {
      d_weight.push_back(sum_over_rows(d_columns, normed.values));
      if (d_normed.defined()) return add_product(d_normed, d_columns, their_weight);
      d_normed = product(d_columns, their_weight);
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
            d_conv.parameters, d_conv.tail_in};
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

Projected project_in(const at::Tensor& stream, const at::Tensor& weight, const Layout& layout,
                     at::ScalarType precision) {
  at::Tensor no_tail;
  return project_in(stream, weight, {}, layout, precision, no_tail);
}

Projected project_in(const at::Tensor& stream, const at::Tensor& weight, const at::Tensor& conv, const Layout& layout,
                     at::ScalarType precision, at::Tensor& tail) {
  const Tensors outputs = differentiate({stream, weight, conv, tail}, [&](bool needs_gradient) {
    const auto out = InProjection{stream, weight, conv, tail}.forward(layout, precision, needs_gradient);
    return Pass{{stream, out.u, out.rest, out.tail_out},
                InProjectionBackward{layout, weight, out.normed, {out.x, conv, tail}}};
  });
  tail = outputs[3];
  return {outputs[0], outputs[1], outputs[2]};
}

at::Tensor project_out(const at::Tensor& stream, const at::Tensor& y, const at::Tensor& weight,
                       std::optional<float> norm_epsilon) {
  return differentiate({stream, y, weight}, [&](bool needs_gradient) {
    const Normed normed = OutProjection{stream, y, weight, norm_epsilon}.forward(needs_gradient);
    return Pass{{stream}, [normed, multiplied = norm_epsilon ? normed.values : y, weight](const Tensors& d_out) {
                  const at::Tensor d_added = d_out[0].to(multiplied.scalar_type()), d_y = product(d_added, weight);
                  return Tensors{d_out[0], normed.values.defined() ? normalise_backward(normed, d_y, {}) : d_y,
                                 sum_over_rows(d_added, multiplied)};
                }};
  })[0];
}

at::Tensor add_norm(const ParameterScope& scope, const std::string& name, int64_t width) {
  return scope.add(name + ".weight", {width}, Role::exact, constant(1));
}

at::Tensor add_projection(const ParameterScope& scope, const std::string& name, int64_t out, int64_t in) {
  return scope.add(name + ".weight", {out, in}, Role::matrix, fan_in_uniform(in));
}

at::Tensor add_out_projection(const ParameterScope& scope, const std::string& name, const Config& config, int64_t in) {
  const auto blocks = static_cast<double>(config.mlp_width > 0 ? 2 * config.layers : config.layers);
  return scope.add(name + ".weight", {config.width, in}, Role::matrix, fan_in_uniform(in, std::sqrt(blocks)));
}

at::Tensor add_step_bias(const ParameterScope& scope, const std::string& name, int64_t count) {
  return scope.add(name, {count}, Role::exact, [](const at::Tensor& bias, const at::Generator& random) {
    bias.uniform_(std::log(0.001), std::log(0.1), random).exp_().expm1_().log_();
  });
}

at::Tensor add_decay_logs(const ParameterScope& scope, int64_t heads) {
  return scope.add("A_log", {heads}, Role::exact,
                   [](const at::Tensor& logs, const at::Generator& random) { logs.uniform_(1, 16, random).log_(); });
}

ConvWeights::ConvWeights(const ParameterScope& scope, int64_t channels, int64_t taps, Bias bias)
    : weight_(scope.add("weight", {channels, 1, taps}, Role::matrix, fan_in_uniform(taps))),
      bias_(bias == Bias::with ? scope.add("bias", {channels}, Role::exact, fan_in_uniform(taps))
                               : weight_.new_zeros({channels})) {}

// A shorter filter is four taps that start with zeros.
at::Tensor ConvWeights::parameters() const {
  at::Tensor taps = weight_.squeeze(1).t();
  if (taps.size(0) < kernels::kTaps) taps = at::constant_pad_nd(taps, {0, 0, kernels::kTaps - taps.size(0), 0});
  return at::cat({taps, bias_.unsqueeze(0)}).contiguous();
}

}  // namespace dnamamba::models
