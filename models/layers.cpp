#include "models/layers.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>

#include <cmath>

#include "kernels/causal_conv.hpp"
#include "models/operations.hpp"
#include "models/products.hpp"

namespace dnamamba::models {
namespace {

Initialiser fan_in_uniform(int64_t fan_in, double divisor = 1) {
  return uniform_within(1 / std::sqrt(static_cast<double>(fan_in)) / divisor);
}

// The stream's gradient comes first, and passes around the block.
Tensors project_in_backward(const Normed& normed, const Tensors& weights, const Tensors& d_outputs) {
  Tensors d_inputs(d_outputs.size());
  at::Tensor d_normed;
  for (size_t i = 1; i < d_outputs.size(); ++i) {
    if (!d_outputs[i].defined()) continue;
    d_inputs[i] = sum_over_rows(d_outputs[i], normed.values);
    if (d_normed.defined()) {
      add_product(d_normed, d_outputs[i], weights[i - 1]);
    } else {
      d_normed = product(d_outputs[i], weights[i - 1]);
    }
  }
  const at::Tensor d_bypass = d_outputs[0].defined() ? d_outputs[0].contiguous() : at::Tensor();
  d_inputs[0] = d_normed.defined() ? normalise_backward(normed, d_normed, d_bypass) : d_bypass;
  return d_inputs;
}

}  // namespace

at::Tensor normalised(const at::Tensor& x, at::ScalarType precision, float epsilon) {
  return differentiate({x}, [&](bool) {
    const Normed normed = normalise(x, precision, epsilon);
    return Pass{{normed.values}, [normed](const Tensors& d_out) {
                  return Tensors{normalise_backward(normed, d_out[0].contiguous(), {})};
                }};
  })[0];
}

Projected project_in(const at::Tensor& stream, const Tensors& weights, at::ScalarType precision) {
  Tensors inputs{stream};
  inputs.insert(inputs.end(), weights.begin(), weights.end());
  const Tensors outputs = differentiate(inputs, [&](bool) {
    const Normed normed = normalise(stream, precision);
    Pass pass{{stream},
              [normed, weights](const Tensors& d_out) { return project_in_backward(normed, weights, d_out); }};
    for (const at::Tensor& weight : weights) pass.outputs.push_back(product(normed.values, weight.t()));
    return pass;
  });
  return {outputs[0], {outputs.begin() + 1, outputs.end()}};
}

at::Tensor project_out(const at::Tensor& stream, const at::Tensor& x, const at::Tensor& weight) {
  return differentiate({stream, x, weight}, [&](bool) {
    add_product(stream, x, weight.t());
    return Pass{{stream}, [x, weight](const Tensors& d_out) {
                  const at::Tensor d_added = d_out[0].to(x.scalar_type());
                  return Tensors{d_out[0], product(d_added, weight), sum_over_rows(d_added, x)};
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

at::Tensor convolve(const at::Tensor& x, const at::Tensor& parameters, const Layout& layout, at::Tensor& tail) {
  const Conv conv{x, parameters, tail};
  const Tensors out = differentiate({x, parameters, tail}, [&](bool) {
    const at::Tensor u = x.new_empty(x.sizes());
    return Pass{{u, conv.forward(layout, u)}, [conv, layout](const Tensors& d_out) {
                  const at::Tensor d_u = d_out[0].defined() ? d_out[0].contiguous() : conv.x.new_zeros(conv.x.sizes());
                  const at::Tensor d_x = d_u.new_empty(d_u.sizes());
                  const Conv::Gradients gradients = conv.backward(layout, d_u, d_out[1], d_x);
                  return Tensors{d_x, gradients.parameters, gradients.tail_in};
                }};
  });
  tail = out[1];
  return out[0];
}

}  // namespace dnamamba::models
