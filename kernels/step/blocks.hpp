// The steps of Mamba-1, the MLP and attention.
#pragma once

#include "kernels/step/buffers.hpp"

namespace dnamamba::kernels::DNAMAMBA_BACK_END {

DNAMAMBA_INLINE void mix(const ScanStep& op, int64_t sequence) {
  StepBuffers buffers(op.projections, sequence);
  const int channels = op.projections.mixed;
  const float *u = buffers.projected, *z = u + channels;
  float* selection = buffers.take(op.rank + 2 * op.states);
  multiply(op.x_proj, op.rank + 2 * op.states, channels, u, [&](int i, float sum) { selection[i] = sum; });

  float* delta = buffers.mixed;
  each(channels, [&](int e) {
    float sum = op.dt_bias[e];
    for (int j = 0; j < op.rank; ++j) sum += selection[j] * op.dt_weight[j * channels + e];
    delta[e] = softplus(sum);
  });
  const float *b = selection + op.rank, *c = b + op.states;
  float* h = op.state + sequence * op.states * channels;
  each(op.states, channels, [&](int n, int e) {
    const int at = n * channels + e;
    h[at] = expf(delta[e] * op.a[at]) * h[at] + delta[e] * b[n] * u[e];
  });
  each(channels, [&](int e) {
    float y = op.d[e] * u[e];
    for (int n = 0; n < op.states; ++n) y += c[n] * h[n * channels + e];
    buffers.mixed[e] = y * silu(z[e]);
  });
}

DNAMAMBA_INLINE void mix(const MlpStep& op, int64_t sequence) {
  const StepBuffers buffers(op.projections, sequence);
  each(op.projections.mixed,
       [&](int i) { buffers.mixed[i] = buffers.projected[i] * silu(buffers.projected[op.projections.mixed + i]); });
}

DNAMAMBA_INLINE void mix(const AttentionStep& op, int64_t sequence) {
  const int64_t seen = op.seen[sequence];
  StepBuffers buffers(op.projections, sequence);
  const int width = op.projections.width, size = width / op.heads;
  const int known = seen < op.capacity ? static_cast<int>(seen) + 1 : op.capacity;
  if (op.frequencies != nullptr) {
    each(2 * op.heads, size / 2, [&](int head, int j) {
      const float angle = static_cast<float>(seen) * op.frequencies[j];
      float &p = buffers.projected[head * size + j], &q = buffers.projected[head * size + size / 2 + j];
      const float turned = p * cosf(angle) - q * sinf(angle);
      q = p * sinf(angle) + q * cosf(angle);
      p = turned;
    });
  }
  // Keys are heads 0 to H − 1, and values the rest.
  const auto cached = [&](int head, int64_t position) {
    return op.cache + ((sequence * 2 * op.heads + head) * op.capacity + position) * size;
  };
  each(2 * op.heads, size,
       [&](int head, int j) { cached(head, seen % op.capacity)[j] = buffers.projected[width + head * size + j]; });

  float *scores = buffers.take(op.heads * op.capacity), *largest = buffers.take(op.heads),
        *totals = buffers.take(op.heads);
  const float scale = 1 / sqrtf(static_cast<float>(size));
  sums(
      op.heads * known, size,
      [&](int i, int j) { return buffers.projected[i / known * size + j] * cached(i / known, i % known)[j]; },
      [&](int i, float sum) { scores[i] = scale * sum; });
  // In two rounds, with the outputs as scratch, so that no thread has a whole head's scores to read.
  each(op.heads, size, [&](int head, int j) {
    float most = -INFINITY;
    for (int t = j; t < known; t += size) most = fmaxf(most, scores[head * known + t]);
    buffers.mixed[head * size + j] = most;
  });
  each(op.heads, [&](int head) {
    float most = -INFINITY;
    for (int j = 0; j < size; ++j) most = fmaxf(most, buffers.mixed[head * size + j]);
    largest[head] = most;
  });
  each(op.heads, known,
       [&](int head, int t) { scores[head * known + t] = expf(scores[head * known + t] - largest[head]); });
  sums(
      op.heads, known, [&](int head, int t) { return scores[head * known + t]; },
      [&](int head, float sum) { totals[head] = sum; });
  sums(
      width, known,
      [&](int i, int t) { return scores[i / size * known + t] * cached(op.heads + i / size, t)[i % size]; },
      [&](int i, float sum) { buffers.mixed[i] = sum / totals[i / size]; });
  each(1, [&](int) { op.seen[sequence] = seen + 1; });
}

}  // namespace dnamamba::kernels::DNAMAMBA_BACK_END
