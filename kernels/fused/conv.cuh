// The causal convolution and its SiLU on a GEMM's result that is still in registers.
#pragma once

#include "kernels/causal_conv.hpp"
#include "kernels/fused/main_loop.cuh"

namespace dnamamba::kernels::cuda {

// This lives in shared memory. The taps and biases are halved, for silu_of_twice.
template <int Channels>
struct ChunkConv {
  Pack<float, kTaps> taps[Channels], conv_states[Channels];
  float biases[Channels];

  // The whole block calls this.
  DNAMAMBA_INLINE void set(const float* parameters) {
    for (int channel = thread_index(); channel < Channels; channel += static_cast<int>(blockDim.x)) {
      Count<kTaps>{}.each([&](int k) { taps[channel].set(k, 0.5F * parameters[k * Channels + channel]); });
      biases[channel] = 0.5F * parameters[kTaps * Channels + channel];
      conv_states[channel] = {};
    }
  }

  // Only one warp may take each fragment.
  DNAMAMBA_INLINE void convolve(int fragment, const Chunk& chunk, const Carried& slots, ChunkFragments& x) {
    const bool leftmost = lane_column() == 0;
    const int left_lane = leftmost ? lane() + 3 : lane() - 1;
    const RowIndex channels = row_index() + fragment * kTile;
    float before[kOwnRows][kSubChunks][kConvStateRows];
    Count<kOwnRows>{}.each([&](int r) {
      Pack<float, kTaps> carried{};
      if (leftmost) carried = conv_states[channels.at[r][0]];
      Count<kSubChunks>{}.each([&](int sub_chunk) {
        Count<kConvStateRows>{}.each([&](int t) {
          const float passed = __shfl_sync(kAllLanes, x[sub_chunk].at[r][t + 1], left_lane);
          before[r][sub_chunk][t] = leftmost ? carried[t] : passed;
          carried.set(t, passed);
        });
      });
      if (leftmost) conv_states[channels.at[r][0]] = carried;
    });

    if (chunk.has_ends) {
      Count<kSubChunks>{}.each([&](int sub_chunk) {
        const WorkItem item = chunk.items[sub_chunk];
        Count<kOwnRows>{}.each([&](int r) {
          if (leftmost && item.starts())
            before[r][sub_chunk][0] = before[r][sub_chunk][1] = before[r][sub_chunk][2] = 0;
        });
        if (item.enter < 0 && item.leave < 0) return;
        Count<kOwnRows>{}.each(
            [&](int r) { pass_conv_states(item, slots, channels.at[r][0], before[r][sub_chunk], x[sub_chunk].at[r]); });
      });
    }

    Count<kOwnRows>{}.each([&](int r) {
      const Pack<float, kTaps> weights = taps[channels.at[r][0]];
      const float bias = biases[channels.at[r][0]];
      Count<kSubChunks>{}.each([&](int sub_chunk) {
        float sums[kOwnColumns];
        Count<kOwnColumns>{}.each([&](int c) {
          sums[c] = bias;
          Count<kTaps>{}.each(
              [&](int k) { sums[c] += weights[k] * pick(before[r][sub_chunk], x[sub_chunk].at[r], c + k); });
        });
        Count<kOwnColumns>{}.each([&](int c) { x[sub_chunk].at[r][c] = sums[c]; });
      });
    });
    Count<kSubChunks>{}.each([&](int sub_chunk) { x[sub_chunk] = silu_of_twice(x[sub_chunk]); });
  }

 private:
  static DNAMAMBA_INLINE float pick(const float (&before)[kConvStateRows], const float (&own)[kOwnColumns], int index) {
    return index < kConvStateRows ? before[index] : own[index - kConvStateRows];
  }

  static DNAMAMBA_INLINE void pass_conv_states(const WorkItem& item, const Carried& slots, int channel,
                                               float (&before)[kConvStateRows], const float (&own)[kOwnColumns]) {
    const auto place = [&](int slot, int t) { return (int64_t{slot} * kConvStateRows + t) * Channels + channel; };
    if (item.enter >= 0 && lane_column() == 0)
      Count<kConvStateRows>{}.each([&](int t) { before[t] = arrived(slots.in[place(item.enter, t)]); });
    const int count = item.rows - 4 * lane_column();
    if (item.leave < 0 || count < 1 || count > kOwnColumns) return;
    float* to = slots.out + place(item.leave, -count);
    Count<kConvStateRows + kOwnColumns>{}.each([&](int t) {
      if (t >= count && t < count + kConvStateRows) to[t * Channels] = pick(before, own, t);
    });
  }
};

}  // namespace dnamamba::kernels::cuda
