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

// One sequence's part of a StepFrame, with its stream projected.
class Frame {
 public:
  float *projected, *mixed;

  DNAMAMBA_INLINE Frame(const StepFrame& frame, int64_t sequence)
      : projected(frame.scratch + sequence * frame.scratch_floats),
        mixed(projected + frame.projected),
        frame_(frame),
        sequence_(sequence),
        stream_(frame.stream + sequence * frame.width),
        unused_(projected + frame.own_floats()) {
    float* scale = mixed + frame.mixed;
    find_scales(stream_, 1, frame.width, frame.width, kNormEpsilon, scale);
    multiply(frame.in_proj, frame.projected, frame.width, stream_,
             [&](int i, float sum) { projected[i] = *scale * sum; });
  }

  // From the operation's extra floats.
  DNAMAMBA_INLINE float* take(int count) {
    unused_ += count;
    return unused_ - count;
  }

  DNAMAMBA_INLINE void convolve(const StepConv& conv) const {
    const int channels = conv.channels;
    float* tail = conv.tails + sequence_ * kTailRows * channels;
    each(channels, [&](int e) {
      float window[kTaps];
      for (int k = 0; k < kTailRows; ++k) window[k] = tail[k * channels + e];
      window[kTailRows] = projected[e];
      float sum = conv.parameters[kTaps * channels + e];
      for (int k = 0; k < kTaps; ++k) sum += conv.parameters[k * channels + e] * window[k];
      for (int k = 0; k < kTailRows; ++k) tail[k * channels + e] = window[k + 1];
      projected[e] = silu(sum);
    });
  }

  DNAMAMBA_INLINE void add_to_stream(float scale = 1) const {
    multiply(frame_.out_proj, frame_.width, frame_.mixed, mixed, [&](int i, float sum) { stream_[i] += scale * sum; });
  }

 private:
  const StepFrame& frame_;
  int64_t sequence_;
  float *stream_, *unused_;
};

}  // namespace dnamamba::kernels::DNAMAMBA_BACK_END
