// The parameters that most blocks have, and how they start.
#pragma once

#include <string>

#include "models/format/config.hpp"
#include "models/weights/parameters.hpp"

namespace dnamamba::models {

Initialiser fan_in_uniform(int64_t fan_in, double divisor = 1);

Derivation add_norm(const ParameterScope& scope, const std::string& name, int64_t width);
Derivation add_projection(const ParameterScope& scope, const std::string& name, int64_t out, int64_t in);
// Starts smaller the more blocks add to the residual.
Derivation add_out_projection(const ParameterScope& scope, const std::string& name, const Config& config, int64_t in);
// Starts as the inverse softplus of a log-uniform step from 0.001 to 0.1.
Derivation add_step_bias(const ParameterScope& scope, const std::string& name, int64_t count);
// One for each head, its exponential starting uniform from 1 to 16.
Derivation add_decay_logs(const ParameterScope& scope, int64_t heads);
// S4D-Real: the exponentials start as 1, 2, 3 and so on for each channel.
Derivation add_s4d_real_logs(const ParameterScope& scope, int64_t channels, int64_t states);

enum class Bias : uint8_t { without, with };

// A depthwise convolution, as kernels::ConvInputs takes its parameters.
Derivation add_convolution(const ParameterScope& scope, int64_t channels, int64_t taps, Bias bias);

}  // namespace dnamamba::models
