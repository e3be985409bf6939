// The causal convolution and its SiLU on a product that is still in registers.
#pragma once

#include "kernels/causal_conv.hpp"
#include "kernels/fused/main_loop.cuh"

namespace dnamamba::kernels::cuda {

// In shared memory. The taps and biases are halved, for silu_of_twice.
template <int Channels>
struct SlabConv {
  Pack<float, kTaps> taps[Channels], tails[Channels];
  float biases[Channels];

  // The whole block calls this.
  DNAMAMBA_INLINE void set(const float* parameters) {
    for (int channel = thread_index(); channel < Channels; channel += static_cast<int>(blockDim.x)) {
      Count<kTaps>{}.each([&](int k) { taps[channel].set(k, 0.5F * parameters[k * Channels + channel]); });
      biases[channel] = 0.5F * parameters[kTaps * Channels + channel];
      tails[channel] = {};
    }
  }

  // Only one warp may take each square.
  DNAMAMBA_INLINE void convolve(int square, const Slab& slab, const Carried& slots, SlabSquares& x) {
    const bool leftmost = lane_column() == 0;
    const int left_lane = leftmost ? lane() + 3 : lane() - 1;
    const RowIndex channels = row_index() + square * kTile;
    float before[kOwnRows][kSlabTiles][kTailRows];
    Count<kOwnRows>{}.each([&](int r) {
      Pack<float, kTaps> carried{};
      if (leftmost) carried = tails[channels.at[r][0]];
      Count<kSlabTiles>{}.each([&](int tile) {
        Count<kTailRows>{}.each([&](int t) {
          const float passed = __shfl_sync(kAllLanes, x[tile].at[r][t + 1], left_lane);
          before[r][tile][t] = leftmost ? carried[t] : passed;
          carried.set(t, passed);
        });
      });
      if (leftmost) tails[channels.at[r][0]] = carried;
    });

    if (slab.has_ends) {
      Count<kSlabTiles>{}.each([&](int tile) {
        const Visit visit = slab.visits[tile];
        Count<kOwnRows>{}.each([&](int r) {
          if (leftmost && visit.starts()) before[r][tile][0] = before[r][tile][1] = before[r][tile][2] = 0;
        });
        if (visit.enter < 0 && visit.leave < 0) return;
        Count<kOwnRows>{}.each(
            [&](int r) { pass_tails(visit, slots, channels.at[r][0], before[r][tile], x[tile].at[r]); });
      });
    }

    Count<kOwnRows>{}.each([&](int r) {
      const Pack<float, kTaps> weights = taps[channels.at[r][0]];
      const float bias = biases[channels.at[r][0]];
      Count<kSlabTiles>{}.each([&](int tile) {
        float sums[kOwnColumns];
        Count<kOwnColumns>{}.each([&](int c) {
          sums[c] = bias;
          Count<kTaps>{}.each([&](int k) { sums[c] += weights[k] * pick(before[r][tile], x[tile].at[r], c + k); });
        });
        Count<kOwnColumns>{}.each([&](int c) { x[tile].at[r][c] = sums[c]; });
      });
    });
    Count<kSlabTiles>{}.each([&](int tile) { x[tile] = silu_of_twice(x[tile]); });
  }

 private:
  static DNAMAMBA_INLINE float pick(const float (&before)[kTailRows], const float (&own)[kOwnColumns], int index) {
    return index < kTailRows ? before[index] : own[index - kTailRows];
  }

  static DNAMAMBA_INLINE void pass_tails(const Visit& visit, const Carried& slots, int channel,
                                         float (&before)[kTailRows], const float (&own)[kOwnColumns]) {
    const auto place = [&](int slot, int t) { return (int64_t{slot} * kTailRows + t) * Channels + channel; };
    if (visit.enter >= 0 && lane_column() == 0)
      Count<kTailRows>{}.each([&](int t) { before[t] = slots.in[place(visit.enter, t)]; });
    const int count = visit.rows - 4 * lane_column();
    if (visit.leave < 0 || count < 1 || count > kOwnColumns) return;
    float* to = slots.out + place(visit.leave, -count);
    Count<kTailRows + kOwnColumns>{}.each([&](int t) {
      if (t >= count && t < count + kTailRows) to[t * Channels] = pick(before, own, t);
    });
  }
};

}  // namespace dnamamba::kernels::cuda
