// What every block's step does around its mixer.
#pragma once

#include "kernels/causal_conv.hpp"
#include "kernels/rms_norm.hpp"
#include "kernels/step.hpp"
#include "kernels/step/team.hpp"

namespace dnamamba::kernels::DNAMAMBA_BACK_END {

// done(row, that row of matrix·x)
template <class Done>
DNAMAMBA_INLINE void multiply(const float* matrix, int rows, int columns, const float* x, const Done& done) {
  sums(rows, columns, [=](int row, int j) { return matrix[int64_t{row} * columns + j] * x[j]; }, done);
}

// For each of `count` adjacent vectors, 1/√(Σx²/divisor + ε).
DNAMAMBA_INLINE void find_scales(const float* x, int count, int length, int divisor, float epsilon, float* scales) {
  sums(
      count, length, [=](int i, int j) { return x[i * length + j] * x[i * length + j]; },
      [=](int i, float sum) { scales[i] = 1 / sqrtf(sum / static_cast<float>(divisor) + epsilon); });
}

// One sequence's part of a StepProjections, with its residual projected.
class StepBuffers {
 public:
  float *projected, *mixed;

  DNAMAMBA_INLINE StepBuffers(const StepProjections& projections, int64_t sequence)
      : projected(projections.scratch + sequence * projections.scratch_floats),
        mixed(projected + projections.projected),
        projections_(projections),
        sequence_(sequence),
        residual_(projections.residual + sequence * projections.width),
        unused_(projected + projections.own_floats()) {
    float* scale = mixed + projections.mixed;
    find_scales(residual_, 1, projections.width, projections.width, kNormEpsilon, scale);
    multiply(projections.in_proj, projections.projected, projections.width, residual_,
             [&](int i, float sum) { projected[i] = *scale * sum; });
  }

  // From the operation's extra floats.
  DNAMAMBA_INLINE float* take(int count) {
    unused_ += count;
    return unused_ - count;
  }

  DNAMAMBA_INLINE void convolve(const StepConv& conv) const {
    const int channels = conv.channels;
    float* conv_state = conv.conv_states + sequence_ * kConvStateRows * channels;
    each(channels, [&](int e) {
      float window[kTaps];
      for (int k = 0; k < kConvStateRows; ++k) window[k] = conv_state[k * channels + e];
      window[kConvStateRows] = projected[e];
      float sum = conv.parameters[kTaps * channels + e];
      for (int k = 0; k < kTaps; ++k) sum += conv.parameters[k * channels + e] * window[k];
      for (int k = 0; k < kConvStateRows; ++k) conv_state[k * channels + e] = window[k + 1];
      projected[e] = silu(sum);
    });
  }

  DNAMAMBA_INLINE void add_to_residual(float scale = 1) const {
    multiply(projections_.out_proj, projections_.width, projections_.mixed, mixed,
             [&](int i, float sum) { residual_[i] += scale * sum; });
  }

 private:
  const StepProjections& projections_;
  int64_t sequence_;
  float *residual_, *unused_;
};

}  // namespace dnamamba::kernels::DNAMAMBA_BACK_END
