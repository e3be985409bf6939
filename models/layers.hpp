// Differentiable pieces that blocks are put together from.
#pragma once

#include <optional>
#include <string>

#include "models/block.hpp"

namespace dnamamba::models {

// A norm of each row, without its weight.
at::Tensor normalised(const at::Tensor& x);

struct Projected {
  at::Tensor stream;  // the same values; using this one saves a pass over its gradient
  at::Tensor convolved, rest;
};

// rms(stream)·weightᵀ, where the caller has folded the norm's weight into that one.
Projected project_in(const at::Tensor& stream, const at::Tensor& weight, const Layout& layout,
                     at::ScalarType precision);
// The same, with a convolution and its SiLU on the first columns. `tail` is replaced by the outgoing one.
Projected project_in(const at::Tensor& stream, const at::Tensor& weight, const at::Tensor& conv, const Layout& layout,
                     at::ScalarType precision, at::Tensor& tail);
// Adds y·weightᵀ to the stream, in place. With an epsilon, y first goes through a norm.
at::Tensor project_out(const at::Tensor& stream, const at::Tensor& y, const at::Tensor& weight,
                       std::optional<float> norm_epsilon = {});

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

}  // namespace dnamamba::models
