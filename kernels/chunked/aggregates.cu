// The scan over the segment aggregates of aggregates.cuh, in fp32 and in place.
#include "kernels/chunked/aggregates.cuh"
#include "kernels/ssd/segment_tasks.hpp"

namespace dnamamba::kernels::cuda {
namespace {

constexpr int kChannelPairs = kChunkRows / 2, kParts = 8, kBlockChannels = 2;

// What some segments do to a pair of states, as complex numbers.
struct Aggregate {
  float2 factor, own;

  [[nodiscard]] DNAMAMBA_INLINE float2 times(float2 x) const {
    return {factor.x * x.x - factor.y * x.y, factor.y * x.x + factor.x * x.y};
  }
  [[nodiscard]] DNAMAMBA_INLINE float2 after(float2 state) const {
    const float2 left = times(state);
    return {left.x + own.x, left.y + own.y};
  }
};

// A warp takes one part of a channel's segments, and a thread its states n and n + 16, which may rotate as a pair. It
// first sums up its part, so that the parts need not wait for one another's loads.
__global__ void __launch_bounds__(kWarp * kParts * kBlockChannels)
    scan_segments(const __grid_constant__ SsdInputs in, bool gradient, float* aggregates, const float* slots) {
  constexpr int kInFlight = 12;
  __shared__ Aggregate parts[kBlockChannels][kParts][kWarp];
  const int64_t sequence = blockIdx.x, first = in.packing.first_segment[sequence];
  const int64_t all = in.packing.first_segment[sequence + 1] - first;
  if (all == 1) return;
  const int64_t part = threadIdx.y, skipped = all * part / kParts, count = all * (part + 1) / kParts - skipped;
  const int channel = static_cast<int>(blockIdx.y * kBlockChannels + threadIdx.z), head = channel / in.sizes.head_size;
  const int n = lane() % kTile + lane() / kTile * kChannelPairs;
  const int64_t size = in.sizes.state_size(), begin = gradient ? first + all - 1 - skipped : first + skipped;
  const int64_t stride = (gradient ? -1 : 1) * in.sizes.heads * in.sizes.aggregate_size();
  const float* slot = gradient ? in.packing.slot_out(slots, sequence, size) : in.packing.slot_in(slots, sequence, size);
  float* own =
      aggregate_of(aggregates, in, sequence, begin, head).first + channel % in.sizes.head_size * kChunkRows + n;
  const float* map = aggregate_of(in.aggregates, in, sequence, begin, head).first + in.sizes.head_size * kChunkRows;
  const auto pair_at = [](const float* states) { return float2{states[0], states[kTile]}; };

  struct Stored {
    float2 own;
    float decay, angle;
  };
  const auto load = [&](int64_t step) {
    return Stored{pair_at(own + step * stride), map[step * stride + kAggregateDecay],
                  n < in.sizes.angles ? map[step * stride + kAggregateAngles + n] : 0};
  };
  const auto aggregate_from = [&](const Stored& stored) {
    float cos = 1, sin = 0;
    if (in.sizes.angles > 0) sincospif(gradient ? stored.angle : -stored.angle, &sin, &cos);
    const float decay = fast_exp2(stored.decay);
    return Aggregate{{decay * cos, decay * sin}, stored.own};
  };

  Aggregate summed{{1, 0}, {}};
#pragma unroll kInFlight
  for (int64_t step = 0; step < count; ++step) {
    const Aggregate next = aggregate_from(load(step));
    summed = {next.times(summed.factor), next.after(summed.own)};
  }
  parts[threadIdx.z][part][lane()] = summed;
  __syncthreads();
  float2 entry = slot != nullptr ? pair_at(slot + channel * kChunkRows + n) : float2{};
  for (int earlier = 0; earlier < part; ++earlier) entry = parts[threadIdx.z][earlier][lane()].after(entry);
  scan_aggregates<kInFlight>(
      count, entry, load, [&](const Stored& stored, float2& state) { state = aggregate_from(stored).after(state); },
      [&](int64_t step, float2 state) { own[step * stride] = state.x, own[step * stride + kTile] = state.y; });
}

}  // namespace

void find_segment_entries(const SsdInputs& in, bool gradient, float* aggregates, const float* slots,
                          const Launch& launch) {
  start(scan_segments, dim3(in.packing.sequences, in.sizes.channels() / kBlockChannels),
        dim3(kWarp, kParts, kBlockChannels), 0, launch, in, gradient, aggregates, slots);
}

}  // namespace dnamamba::kernels::cuda
