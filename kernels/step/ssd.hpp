// The steps of Mamba-3 and Gated DeltaNet, at any size. Each back end has its own for Mamba-2.
#pragma once

#include <numbers>

#include "kernels/step/buffers.hpp"

namespace dnamamba::kernels::DNAMAMBA_BACK_END {

class SsdStepper {
 public:
  DNAMAMBA_INLINE SsdStepper(const SsdStep& op, int64_t sequence)
      : op_(op),
        sequence_(sequence),
        buffers_(op.projections, sequence),
        heads_(op.sizes.heads),
        size_(op.sizes.head_size),
        states_(op.sizes.states),
        rank_(op.sizes.rank),
        q_(buffers_.projected + op.columns.q),
        k_(buffers_.projected + op.columns.k),
        v_(buffers_.projected + op.columns.v),
        z_(buffers_.projected + op.columns.z),
        h_(op.state + sequence * op.sizes.state_size()),
        decay_(buffers_.take(heads_)),
        weight_(buffers_.take(heads_)) {}

  DNAMAMBA_INLINE void mamba3() {
    const int keys = heads_ * rank_ * states_, values = heads_ * rank_ * size_;
    const float *q = normed_and_biased(q_, 0), *k = normed_and_biased(k_, 1);
    float *v = buffers_.take(values), *out = buffers_.take(values);
    each(values, [&](int i) { v[i] = v_[channel_of(i)] * mimo(kMimoX, i); });
    float *last_v = op_.last_v + sequence_ * values, *last_k = op_.last_k + sequence_ * keys;
    update_trapezoid(v, k, last_v, last_k);

    sums(
        values, states_, [&](int i, int n) { return h_[channel_of(i) * states_ + n] * q[i / size_ * states_ + n]; },
        [&](int i, float sum) {
          out[i] = (sum + parameter(kSkip, i / (rank_ * size_)) * v[i]) * silu(z_[channel_of(i)] * mimo(kMimoZ, i)) *
                   mimo(kMimoOut, i);
          last_v[i] = v[i];
        });
    each(keys, [&](int i) { last_k[i] = k[i]; });
    each(heads_, size_, [&](int head, int p) {
      float sum = 0;
      for (int r = 0; r < rank_; ++r) sum += out[(head * rank_ + r) * size_ + p];
      buffers_.mixed[head * size_ + p] = sum;
    });
  }

  DNAMAMBA_INLINE void delta_rule() {
    const int channels = heads_ * size_;
    float *q_scales = buffers_.take(heads_), *k_scales = buffers_.take(heads_), *written = buffers_.take(channels);
    find_scales(q_, heads_, states_, 1, kLengthEpsilon, q_scales);
    find_scales(k_, heads_, states_, 1, kLengthEpsilon, k_scales);
    each(heads_, [&](int head) {
      decay_[head] = expf(-step_size(head) * expf(parameter(kDecayLog, head)));
      weight_[head] = op_.sizes.most_beta * sigmoid(column(kMix, head)) * k_scales[head];
    });
    const auto recall = [&](const float* by, const auto& done) {
      sums(channels, states_, [&](int e, int n) { return h_[e * states_ + n] * by[e / size_ * states_ + n]; }, done);
    };
    recall(k_, [&](int e, float sum) {
      written[e] = weight_[e / size_] * (v_[e] - decay_[e / size_] * k_scales[e / size_] * sum);
    });
    each(channels, states_, [&](int e, int n) {
      h_[e * states_ + n] = decay_[e / size_] * h_[e * states_ + n] + written[e] * k_[e / size_ * states_ + n];
    });
    const float length = 1 / sqrtf(static_cast<float>(op_.sizes.unpadded_states));
    recall(q_, [&](int e, float sum) { buffers_.mixed[e] = sum * q_scales[e / size_] * length; });
    float* scales = buffers_.take(heads_);
    find_scales(buffers_.mixed, heads_, size_, op_.sizes.unpadded_head_size, kNormEpsilon, scales);
    each(channels, [&](int e) { buffers_.mixed[e] *= scales[e / size_] * silu(z_[e]); });
  }

 private:
  [[nodiscard]] DNAMAMBA_INLINE float parameter(PerHead which, int head) const {
    return op_.parameters.per_head[which * heads_ + head];
  }
  [[nodiscard]] DNAMAMBA_INLINE float column(StepColumn which, int head) const {
    return buffers_.projected[op_.columns.steps + which * heads_ + head];
  }
  [[nodiscard]] DNAMAMBA_INLINE float step_size(int head) const {
    return softplus(column(kDt, head) + parameter(kDtBias, head));
  }

  // Both take an index into [H, R, P].
  [[nodiscard]] DNAMAMBA_INLINE int channel_of(int i) const { return i / (rank_ * size_) * size_ + i % size_; }
  [[nodiscard]] DNAMAMBA_INLINE float mimo(MimoWeight which, int i) const {
    return op_.parameters.mimo == nullptr ? 1 : op_.parameters.mimo[which * heads_ * rank_ * size_ + i];
  }

  // [H, R, N] from [R, N].
  DNAMAMBA_INLINE const float* normed_and_biased(const float* x, int side) {
    const int width = rank_ * states_;
    float *scales = buffers_.take(rank_), *result = buffers_.take(heads_ * width);
    const float* weight = op_.parameters.keys + int64_t{side} * (1 + heads_) * width;
    find_scales(x, rank_, states_, op_.sizes.unpadded_states, kNormEpsilon, scales);
    each(heads_, width, [&](int head, int j) {
      result[head * width + j] = x[j] * scales[j / states_] * weight[j] + weight[(1 + head) * width + j];
    });
    return result;
  }

  // States go in pairs; those that do not rotate are paired with their neighbours.
  DNAMAMBA_INLINE void update_trapezoid(const float* v, const float* k, const float* last_v, const float* last_k) {
    const int angles = op_.sizes.angles, pairs = states_ / 2;
    float *late = buffers_.take(heads_), *cos = buffers_.take(heads_ * pairs), *sin = buffers_.take(heads_ * pairs);
    each(heads_, pairs, [&](int head, int j) {
      const float delta = step_size(head);
      const float angle =
          j < angles ? std::numbers::pi_v<float> * tanhf(buffers_.projected[op_.columns.turns + j]) * delta : 0;
      cos[head * pairs + j] = cosf(angle);
      sin[head * pairs + j] = sinf(angle);
      if (j > 0) return;
      const float a = column(kRate, head);
      decay_[head] = expf(-delta * fmaxf(a < 0 ? 1 / (1 - a) : 1 + a, kLeastDecayRate));
      weight_[head] = delta * sigmoid(column(kMix, head));
      late[head] = delta * sigmoid(-column(kMix, head));
    });
    each(heads_ * size_, pairs, [&](int e, int j) {
      const int head = e / size_, first = j < angles ? j : 2 * j, second = j < angles ? angles + j : first + 1;
      const auto outer = [&](const float* values, const float* keys, int n) {
        float sum = 0;
        for (int r = head * rank_; r < (head + 1) * rank_; ++r)
          sum += values[r * size_ + e % size_] * keys[r * states_ + n];
        return sum;
      };
      float* h = h_ + int64_t{e} * states_;
      const float p = h[first] + late[head] * outer(last_v, last_k, first);
      const float q = h[second] + late[head] * outer(last_v, last_k, second);
      const float c = decay_[head] * cos[head * pairs + j], s = decay_[head] * sin[head * pairs + j];
      const float new_p = p * c + q * s + weight_[head] * outer(v, k, first);
      h[second] = q * c - p * s + weight_[head] * outer(v, k, second);
      h[first] = new_p;
    });
  }

  const SsdStep& op_;
  int64_t sequence_;
  StepBuffers buffers_;
  int heads_, size_, states_, rank_;
  const float *q_, *k_, *v_, *z_;
  float *h_, *decay_, *weight_;
};

DNAMAMBA_INLINE void mix(const SsdStep& op, int64_t sequence) {
  SsdStepper stepper(op, sequence);
  op.sizes.rule == Rule::mamba3 ? stepper.mamba3() : stepper.delta_rule();
}

}  // namespace dnamamba::kernels::DNAMAMBA_BACK_END
