// Differentiable pieces that blocks are put together from.
#pragma once

#include <string>

#include "kernels/rms_norm.hpp"
#include "models/block.hpp"

namespace dnamamba::models {

// A norm of each row, without its weight. x is fp32, or of type `precision`.
at::Tensor normalised(const at::Tensor& x, at::ScalarType precision, float epsilon = kernels::kNormEpsilon);

struct Projected {
  at::Tensor stream;  // the same values; using this one saves a pass over its gradient
  Tensors rows;
};

// rms(stream)·weightᵀ for each weight, into which the caller has folded the norm's.
Projected project_in(const at::Tensor& stream, const Tensors& weights, at::ScalarType precision);
// Adds x·weightᵀ to the stream, in place.
at::Tensor project_out(const at::Tensor& stream, const at::Tensor& x, const at::Tensor& weight);

// The weights that most blocks have.
at::Tensor add_norm(const ParameterScope& scope, const std::string& name, int64_t width);
at::Tensor add_projection(const ParameterScope& scope, const std::string& name, int64_t out, int64_t in);
// Starts smaller the more blocks add to the stream.
at::Tensor add_out_projection(const ParameterScope& scope, const std::string& name, const Config& config, int64_t in);
// Starts as the inverse softplus of a log-uniform step from 0.001 to 0.1.
at::Tensor add_step_bias(const ParameterScope& scope, const std::string& name, int64_t count);
// One for each head, its exponential starting uniform from 1 to 16.
at::Tensor add_decay_logs(const ParameterScope& scope, int64_t heads);

class ConvWeights {
 public:
  enum class Bias : uint8_t { without, with };

  ConvWeights() = default;
  ConvWeights(const ParameterScope& scope, int64_t channels, int64_t taps, Bias bias);

  // As the kernel takes them.
  [[nodiscard]] at::Tensor parameters() const;

 private:
  at::Tensor weight_, bias_;
};

// With its SiLU. `tail` is replaced by the outgoing one.
at::Tensor convolve(const at::Tensor& x, const at::Tensor& parameters, const Layout& layout, at::Tensor& tail);

}  // namespace dnamamba::models
