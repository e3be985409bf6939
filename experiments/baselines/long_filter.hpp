// What the time-invariant baselines share: each convolves its channels with filters as long as the sequence.
// Signals here are fp32 [sequences, length, channels], and filters [channels, taps] with the present position first.
#pragma once

#include "models/blocks/block.hpp"

namespace dnamamba::models::baselines {

// Causal, by FFT. Taps beyond the length are ignored.
at::Tensor convolve_long(const at::Tensor& signal, const at::Tensor& filter);
// The same for a few taps, by shifts.
at::Tensor convolve_short(const at::Tensor& signal, const at::Tensor& filter);

// A diagonal, complex state-space model for each channel, with S4D-Lin's initial values and a zero-order hold.
class DiagonalSsm {
 public:
  DiagonalSsm(const ParameterScope& scope, int64_t channels, int64_t states);

  // With its skip connection in the first tap.
  [[nodiscard]] at::Tensor filter(int64_t taps) const;
  [[nodiscard]] int64_t bytes_per_tap() const { return 6 * static_cast<int64_t>(rate_log_.nbytes()); }

 private:
  at::Tensor step_log_, rate_log_, frequency_, c_, d_;
};

// Takes whole sequences, so it carries no state and cannot generate.
class LongFilterBlock : public Block {
 public:
  [[nodiscard]] at::Tensor forward(const at::Tensor& residual, const Layout& layout, at::ScalarType precision,
                                   BlockState& state) const final;
  [[nodiscard]] BlockMemory memory(at::ScalarType precision) const final;

 protected:
  LongFilterBlock(const Config& config, const ParameterScope& scope, int64_t projected, int64_t channels);

  // [channels, taps]
  [[nodiscard]] virtual at::Tensor filter(int64_t taps) const = 0;
  [[nodiscard]] virtual int64_t filter_bytes_per_tap() const = 0;
  // From `projected` channels to `channels`.
  [[nodiscard]] virtual at::Tensor mix(const at::Tensor& signal, const at::Tensor& taps) const = 0;

 private:
  at::Tensor norm_, in_proj_, out_proj_;
};

// Of a depthwise convolution.
at::Tensor add_short_filter(const ParameterScope& scope, const std::string& name, int64_t channels, int64_t taps);

}  // namespace dnamamba::models::baselines
