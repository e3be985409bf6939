// What the time-invariant baselines share: each convolves its channels with filters as long as the sequence.
// Signals here are fp32 [sequences, length, channels], and filters [channels, taps] with the present position first.
#pragma once

#include "models/torch_blocks/torch_block.hpp"

namespace dnamamba::models::baselines {

using WeightOf = std::function<at::Tensor(WeightId)>;

// Causal, by FFT. Taps beyond the length are ignored.
at::Tensor convolve_long(const at::Tensor& signal, const at::Tensor& filter);
// The same for a few taps, by shifts.
at::Tensor convolve_short(const at::Tensor& signal, const at::Tensor& filter);

// A diagonal, complex state-space model for each channel, with S4D-Lin's initial values and a zero-order hold.
class DiagonalSsm {
 public:
  DiagonalSsm(const ParameterScope& scope, int64_t channels, int64_t states);

  // With its skip connection in the first tap.
  [[nodiscard]] at::Tensor filter(const WeightOf& weight, int64_t taps) const;
  [[nodiscard]] int64_t bytes_per_tap() const { return 6 * channels_ * pairs_ * int64_t{sizeof(float)}; }

 private:
  int64_t channels_, pairs_;
  WeightId step_log_, rate_log_, frequency_, c_, d_;
};

// Takes whole sequences, so it carries no state and cannot generate.
class LongFilterBlock : public TorchBlock {
 public:
  [[nodiscard]] BlockMemory memory(Arena& arena, Precision precision) const final;

 protected:
  LongFilterBlock(const Config& config, const ParameterScope& scope, int64_t projected, int64_t channels);

  // [channels, taps]
  [[nodiscard]] virtual at::Tensor filter(const WeightOf& weight, int64_t taps) const = 0;
  [[nodiscard]] virtual int64_t filter_bytes_per_tap() const = 0;
  // From `projected` channels to `channels`.
  [[nodiscard]] virtual at::Tensor mix_group(const WeightOf& weight, const at::Tensor& signal,
                                             const at::Tensor& taps) const = 0;

 private:
  [[nodiscard]] at::Tensor mix(const MixerInputs& inputs, Tensors& state) const final;

  int64_t projected_, channels_;
};

// Of a depthwise convolution.
WeightId add_short_filter(const ParameterScope& scope, const std::string& name, int64_t channels, int64_t taps);

}  // namespace dnamamba::models::baselines
