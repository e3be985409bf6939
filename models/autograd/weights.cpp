#include "models/autograd/weights.hpp"

#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>

#include <cmath>

#include "kernels/causal_conv.hpp"

namespace dnamamba::models {

Initialiser fan_in_uniform(int64_t fan_in, double divisor) {
  return uniform_within(1 / std::sqrt(static_cast<double>(fan_in)) / divisor);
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

at::Tensor add_s4d_real_logs(const ParameterScope& scope, int64_t channels, int64_t states) {
  return scope.add("A_log", {channels, states}, Role::exact, [=](const at::Tensor& logs, const at::Generator&) {
    logs.copy_(at::arange(1, states + 1, at::kFloat).log());
  });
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
