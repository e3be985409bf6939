#include "models/weights/usual_parameters.hpp"

#include <cmath>

#include "kernels/causal_conv.hpp"

namespace dnamamba::models {

Initialiser fan_in_uniform(int64_t fan_in, double divisor) {
  return uniform_within(1 / std::sqrt(static_cast<double>(fan_in)) / divisor);
}

Derivation add_norm(const ParameterScope& scope, const std::string& name, int64_t width) {
  return scope.add(name + ".weight", {width}, Role::exact, constant(1));
}

Derivation add_projection(const ParameterScope& scope, const std::string& name, int64_t out, int64_t in) {
  return scope.add(name + ".weight", {out, in}, Role::matrix, fan_in_uniform(in));
}

Derivation add_out_projection(const ParameterScope& scope, const std::string& name, const Config& config, int64_t in) {
  const auto blocks = static_cast<double>(config.mlp_width > 0 ? 2 * config.layers : config.layers);
  return scope.add(name + ".weight", {config.width, in}, Role::matrix, fan_in_uniform(in, std::sqrt(blocks)));
}

Derivation add_step_bias(const ParameterScope& scope, const std::string& name, int64_t count) {
  return scope.add(
      name, {count}, Role::exact,
      {Initialiser::Draw::uniform, std::log(0.001), std::log(0.1), Initialiser::Then::inverse_softplus_of_exp});
}

Derivation add_decay_logs(const ParameterScope& scope, int64_t heads) {
  return scope.add("A_log", {heads}, Role::exact, {Initialiser::Draw::uniform, 1, 16, Initialiser::Then::log});
}

Derivation add_s4d_real_logs(const ParameterScope& scope, int64_t channels, int64_t states) {
  return scope.add("A_log", {channels, states}, Role::exact, {Initialiser::Draw::ramp, 1, 1, Initialiser::Then::log});
}

// A shorter filter is four taps that start with zeros.
Derivation add_convolution(const ParameterScope& scope, int64_t channels, int64_t taps, Bias bias) {
  std::vector<Derivation> rows;
  if (taps < kernels::kTaps) rows.push_back(Derivation::zeros(kernels::kTaps - taps, channels));
  rows.push_back(scope.add("weight", {channels, 1, taps}, Role::matrix, fan_in_uniform(taps)).transposed());
  rows.push_back(bias == Bias::with ? scope.add("bias", {channels}, Role::exact, fan_in_uniform(taps))
                                    : Derivation::zeros(1, channels));
  return Derivation::stacked(rows);
}

}  // namespace dnamamba::models
