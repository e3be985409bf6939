#include "experiments/baselines/long_filter.hpp"

#include <ATen/ops/arange.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/fft_irfft.h>
#include <ATen/ops/fft_rfft.h>

#include <bit>
#include <cmath>
#include <numbers>

#include "models/torch_blocks/length_groups.hpp"
#include "models/weights/usual_parameters.hpp"

namespace dnamamba::models::baselines {

at::Tensor convolve_long(const at::Tensor& signal, const at::Tensor& filter) {
  const int64_t length = signal.size(1);
  // A power of two, so that sequences of many lengths need few plans.
  const auto size = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * length)));
  const at::Tensor spectrum = at::fft_rfft(signal.mT(), size) * at::fft_rfft(filter.slice(1, 0, length), size);
  return at::fft_irfft(spectrum, size).slice(2, 0, length).mT();
}

at::Tensor convolve_short(const at::Tensor& signal, const at::Tensor& filter) {
  const int64_t length = signal.size(1), reach = filter.size(1) - 1;
  const at::Tensor padded_signal = at::constant_pad_nd(signal, {0, 0, reach, 0});
  at::Tensor sum = signal * filter.select(1, 0);
  for (int64_t back = 1; back <= reach; ++back)
    sum = sum.addcmul(padded_signal.narrow(1, reach - back, length), filter.select(1, back));
  return sum;
}

WeightId add_short_filter(const ParameterScope& scope, const std::string& name, int64_t channels, int64_t taps) {
  return scope.derive(scope.add(name, {channels, taps}, Role::matrix, fan_in_uniform(taps)));
}

// Half of the states are the conjugates of the others.
DiagonalSsm::DiagonalSsm(const ParameterScope& scope, int64_t channels, int64_t states)
    : channels_(channels),
      pairs_(kernels::ceil_div(states, 2)),
      step_log_(scope.derive(
          scope.add("log_dt", {channels}, Role::exact, {Initialiser::Draw::uniform, std::log(0.001), std::log(0.1)}))),
      rate_log_(scope.derive(scope.add("A_log", {channels, pairs_}, Role::exact, constant(std::log(0.5))))),
      frequency_(scope.derive(
          scope.add("A_imag", {channels, pairs_}, Role::exact, {Initialiser::Draw::ramp, 0, std::numbers::pi}))),
      c_(scope.derive(scope.add("C", {2, channels, pairs_}, Role::exact, normal(std::sqrt(0.5))))),
      d_(scope.derive(scope.add("D", {channels}, Role::exact, constant(1)))) {}

// 2·Re Σ C·(exp(ΔA) − 1)/A·exp(tΔA), in real numbers, as libtorch compiles its complex functions at run time.
at::Tensor DiagonalSsm::filter(const WeightOf& weight, int64_t taps) const {
  const at::Tensor step = weight(step_log_).exp().t(), real = weight(rate_log_).exp().neg();
  const at::Tensor frequency = weight(frequency_), c = weight(c_).view({2, channels_, pairs_});
  const at::Tensor decay = step * real, turn = step * frequency;
  const at::Tensor grown_real = decay.expm1() * turn.cos() - 2 * (turn / 2).sin().square();
  const at::Tensor grown_imag = decay.exp() * turn.sin(), half_norm = (real.square() + frequency.square()) / 2;
  const at::Tensor b_real = (grown_real * real + grown_imag * frequency) / half_norm;
  const at::Tensor b_imag = (grown_imag * real - grown_real * frequency) / half_norm;
  const at::Tensor w_real = (c[0] * b_real - c[1] * b_imag).unsqueeze(2);
  const at::Tensor w_imag = (c[0] * b_imag + c[1] * b_real).unsqueeze(2);
  const at::Tensor time = at::arange(taps, step.options().requires_grad(false)), angle = turn.unsqueeze(2) * time;
  const at::Tensor response = (decay.unsqueeze(2) * time).exp() * (w_real * angle.cos() - w_imag * angle.sin());
  return response.sum(1) + at::constant_pad_nd(weight(d_).t(), {0, taps - 1});
}

LongFilterBlock::LongFilterBlock(const Config& config, const ParameterScope& scope, int64_t projected, int64_t channels)
    : projected_(projected), channels_(channels) {
  const Derivation norm = add_norm(scope, "norm", config.width);
  in_.weight = scope.derive(add_projection(scope, "mixer.in_proj", projected, config.width).scaled_by(norm), Use::gemm);
  out_.weight = scope.derive(add_out_projection(scope, "mixer.out_proj", config, channels), Use::gemm);
}

at::Tensor LongFilterBlock::mix(const MixerInputs& inputs, Tensors& /*state*/) const {
  check(inputs.layout.slots_in() == 0 && inputs.layout.slots_out() == 0, "a long filter takes whole sequences");
  const LengthGroups groups(inputs.layout);
  Tensors signals = groups.divided(inputs.rest.to(at::kFloat));
  const at::Tensor taps = filter(inputs.weight, signals.back().size(1));
  for (at::Tensor& signal : signals) signal = mix_group(inputs.weight, signal, taps);
  return groups.joined(signals);
}

// A spectrum is up to four times as long as its signal. The filter counts as if each sequence had its own.
BlockMemory LongFilterBlock::memory(Arena& /*arena*/, Precision /*precision*/) const {
  const int64_t bytes = (5 * projected_ + 16 * channels_) * int64_t{sizeof(float)} + filter_bytes_per_tap();
  return {bytes, bytes};
}

}  // namespace dnamamba::models::baselines
