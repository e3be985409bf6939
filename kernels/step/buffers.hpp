// What every block's step does around its mixer.
#pragma once

#include "kernels/causal_conv.hpp"
#include "kernels/rms_norm.hpp"
#include "kernels/step.hpp"
#include "kernels/step/team.hpp"

namespace dnamamba::kernels::DNAMAMBA_BACK_END {

// For each of `count` adjacent vectors, 1/√(Σx²/divisor + ε).
DNAMAMBA_INLINE void find_scales(const float* x, int count, int length, int divisor, float epsilon, float* scales) {
  sums(
      count, length, [=](int i, int j) { return x[i * length + j] * x[i * length + j]; },
      [=](int i, float sum) { scales[i] = 1 / sqrtf(sum / static_cast<float>(divisor) + epsilon); });
}

// What comes before a mixer: in_proj·rms(residual), of which the first values are convolved. A back end multiplies
// `matrix` by `x`, and gives `done` some rows' sums, with the sum of x's squares.
struct StepIn {
  StepProjections projections;
  StepConv conv;

  [[nodiscard]] DNAMAMBA_SHARED int rows() const { return projections.projected; }
  [[nodiscard]] DNAMAMBA_INLINE int columns() const { return projections.width; }
  [[nodiscard]] DNAMAMBA_INLINE const float* matrix() const { return projections.in_proj; }
  [[nodiscard]] DNAMAMBA_INLINE const float* x(int64_t sequence) const {
    return projections.residual + sequence * columns();
  }

  DNAMAMBA_INLINE void done(int64_t sequence, int first, int count, const float* sums, float squares) const {
    const float scale = 1 / sqrtf(squares / static_cast<float>(columns()) + kNormEpsilon);
    const int channels = conv.channels, before = channels > first ? channels - first : 0;
    const int convolved = before < count ? before : count;
    float* projected = projections.scratch + sequence * projections.scratch_floats + first;
    alone(count - convolved, [=](int i) { projected[convolved + i] = scale * sums[convolved + i]; });
    if (convolved == 0) return;
    float* state = conv.conv_states + sequence * kConvStateRows * channels + first;
    const float* taps = conv.parameters + first;
    alone(convolved, [=](int e) {
      const float early = state[e], middle = state[channels + e], late = state[2 * channels + e], now = scale * sums[e];
      const float sum = taps[kTaps * channels + e] + taps[e] * early + taps[channels + e] * middle +
                        taps[2 * channels + e] * late + taps[3 * channels + e] * now;
      state[e] = middle, state[channels + e] = late, state[2 * channels + e] = now;
      projected[e] = silu(sum);
    });
  }
};

// What comes after it: residual += out_proj·mixed, with a norm if that has `normed_channels`.
struct StepOut {
  StepProjections projections;
  int normed_channels = 0;

  [[nodiscard]] DNAMAMBA_SHARED int rows() const { return projections.width; }
  [[nodiscard]] DNAMAMBA_INLINE int columns() const { return projections.mixed; }
  [[nodiscard]] DNAMAMBA_INLINE const float* matrix() const { return projections.out_proj; }
  [[nodiscard]] DNAMAMBA_INLINE const float* x(int64_t sequence) const {
    return projections.scratch + sequence * projections.scratch_floats + projections.projected;
  }

  DNAMAMBA_INLINE void done(int64_t sequence, int first, int count, const float* sums, float squares) const {
    const float scale =
        normed_channels > 0 ? 1 / sqrtf(squares / static_cast<float>(normed_channels) + kNormEpsilon) : 1;
    float* residual = projections.residual + sequence * rows() + first;
    alone(count, [&](int i) { residual[i] += scale * sums[i]; });
  }
};

inline StepIn step_in(const auto& op) {
  if constexpr (requires { op.conv; }) {
    return {op.projections, op.conv};
  } else {
    return {op.projections};
  }
}

inline StepOut step_out(const auto& op) { return {op.projections}; }
inline StepOut step_out(const SsdStep& op) {
  return {op.projections, op.sizes.rule == Rule::mamba2 ? op.sizes.heads * op.sizes.unpadded_head_size : 0};
}

// One sequence's scratch. A mixer fills `mixed` from `projected`.
class StepBuffers {
 public:
  float *projected, *mixed;

  DNAMAMBA_INLINE StepBuffers(const StepProjections& projections, int64_t sequence)
      : projected(projections.scratch + sequence * projections.scratch_floats),
        mixed(projected + projections.projected),
        unused_(projected + projections.own_floats()) {}

  // From the operation's extra floats.
  DNAMAMBA_INLINE float* take(int count) {
    unused_ += count;
    return unused_ - count;
  }

 private:
  float* unused_;
};

}  // namespace dnamamba::kernels::DNAMAMBA_BACK_END
