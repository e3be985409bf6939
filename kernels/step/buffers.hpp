// What every block's step does around its mixer.
#pragma once

#include "kernels/causal_conv.hpp"
#include "kernels/rms_norm.hpp"
#include "kernels/step.hpp"
#include "kernels/step/team.hpp"

namespace dnamamba::kernels::DNAMAMBA_BACK_END {

DNAMAMBA_INLINE float norm_scale(float squares, int count) {
#ifdef __CUDACC__
  return fast_inverse_root(fmaf(squares, fast_inverse(static_cast<float>(count)), kNormEpsilon));
#else
  return 1 / sqrtf(squares / static_cast<float>(count) + kNormEpsilon);
#endif
}

// For each of `count` adjacent vectors, 1/√(Σx²/divisor + ε).
DNAMAMBA_INLINE void find_scales(const float* x, int count, int length, int divisor, float epsilon, float* scales) {
  sums(
      count, length, [=](int i, int j) { return x[i * length + j] * x[i * length + j]; },
      [=](int i, float sum) { scales[i] = 1 / sqrtf(sum / static_cast<float>(divisor) + epsilon); });
}

// What comes before a mixer: in_proj·rms(residual), of which the first values are convolved.
//
// A back end multiplies `matrix` by `x`, and that by `scale`, which takes the sum of x's squares. For the first
// `combined_rows` it then calls `combine` with what `read` gave, and it writes the result to `out`.
struct StepIn {
  StepProjections projections;
  StepConv conv;

  struct Earlier {
    float parameters[kConvRows], state[kConvStateRows];
  };

  [[nodiscard]] DNAMAMBA_SHARED int rows() const { return projections.projected; }
  [[nodiscard]] DNAMAMBA_SHARED int columns() const { return projections.width; }
  [[nodiscard]] DNAMAMBA_INLINE int combined_rows() const { return conv.channels; }
  [[nodiscard]] DNAMAMBA_SHARED const float* matrix() const { return projections.in_proj; }
  [[nodiscard]] const PackedWeight& packed() const { return projections.in_packed; }
  [[nodiscard]] DNAMAMBA_SHARED const float* x(int64_t sequence) const {
    return projections.residual + sequence * columns();
  }
  [[nodiscard]] DNAMAMBA_INLINE float* out(int64_t sequence) const {
    return projections.scratch + sequence * projections.scratch_floats;
  }
  [[nodiscard]] DNAMAMBA_INLINE float scale(float squares) const { return norm_scale(squares, columns()); }

  [[nodiscard]] DNAMAMBA_INLINE Earlier read(int64_t sequence, int row) const {
    const auto taps = [&](int k) { return conv.parameters[k * conv.channels + row]; };
    return {{taps(0), taps(1), taps(2), taps(3), taps(kTaps)},
            {state(sequence, 0, row), state(sequence, 1, row), state(sequence, 2, row)}};
  }

  [[nodiscard]] DNAMAMBA_INLINE float combine(int64_t sequence, int row, Earlier earlier, float now) const {
    const auto& [taps, before] = earlier;
    state(sequence, 0, row) = before[1], state(sequence, 1, row) = before[2], state(sequence, 2, row) = now;
    return silu(taps[kTaps] + taps[0] * before[0] + taps[1] * before[1] + taps[2] * before[2] + taps[3] * now);
  }

  [[nodiscard]] DNAMAMBA_INLINE float& state(int64_t sequence, int t, int row) const {
    return conv.conv_states[(sequence * kConvStateRows + t) * conv.channels + row];
  }
};

// What comes after it: residual += out_proj·mixed, with a norm if that has `normed_channels`.
struct StepOut {
  StepProjections projections;
  int normed_channels = 0;

  using Earlier = float;

  [[nodiscard]] DNAMAMBA_SHARED int rows() const { return projections.width; }
  [[nodiscard]] DNAMAMBA_SHARED int columns() const { return projections.mixed; }
  [[nodiscard]] DNAMAMBA_INLINE int combined_rows() const { return rows(); }
  [[nodiscard]] DNAMAMBA_SHARED const float* matrix() const { return projections.out_proj; }
  [[nodiscard]] const PackedWeight& packed() const { return projections.out_packed; }
  [[nodiscard]] DNAMAMBA_SHARED const float* x(int64_t sequence) const {
    return projections.scratch + sequence * projections.scratch_floats + projections.projected;
  }
  [[nodiscard]] DNAMAMBA_INLINE float* out(int64_t sequence) const { return projections.residual + sequence * rows(); }
  [[nodiscard]] DNAMAMBA_INLINE float scale(float squares) const {
    return normed_channels > 0 ? norm_scale(squares, normed_channels) : 1;
  }

  [[nodiscard]] DNAMAMBA_INLINE Earlier read(int64_t sequence, int row) const { return out(sequence)[row]; }
  static DNAMAMBA_INLINE float combine(int64_t /*sequence*/, int /*row*/, Earlier earlier, float now) {
    return earlier + now;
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
