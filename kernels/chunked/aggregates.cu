#include "kernels/chunked/aggregates.cuh"
#include "kernels/ssd/segment_tasks.hpp"

namespace dnamamba::kernels::cuda {
namespace {

constexpr int kChannelPairs = kChunkRows / 2;

// A warp takes one channel, and a thread its states n and n + 16, which may turn as a pair.
__global__ void scan_segments(const __grid_constant__ SsdInputs in, bool gradient, float* aggregates,
                              const float* slots) {
  constexpr int kInFlight = 24;
  const int64_t sequence = blockIdx.x, first = in.packing.first_segment[sequence];
  const int64_t count = in.packing.first_segment[sequence + 1] - first;
  if (count == 1) return;
  const int channel = static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y), head = channel / in.sizes.head_size;
  const int n = lane() % kTile + lane() / kTile * kChannelPairs;
  const int64_t size = in.sizes.state_size(), begin = gradient ? first + count - 1 : first;
  const int64_t stride = (gradient ? -1 : 1) * in.sizes.heads * in.sizes.aggregate_size();
  const float* slot = gradient ? in.packing.slot_out(slots, sequence, size) : in.packing.slot_in(slots, sequence, size);
  float* own =
      aggregate_of(aggregates, in, sequence, begin, head).first + channel % in.sizes.head_size * kChunkRows + n;
  const float* map = aggregate_of(in.aggregates, in, sequence, begin, head).first + in.sizes.head_size * kChunkRows;
  const auto pair_at = [](const float* states) { return float2{states[0], states[kTile]}; };

  struct Aggregate {
    float2 own;
    float decay, angle;
  };
  scan_aggregates<kInFlight>(
      count, slot != nullptr ? pair_at(slot + channel * kChunkRows + n) : float2{},
      [&](int64_t step) {
        return Aggregate{pair_at(own + step * stride), map[step * stride + kAggregateDecay],
                         n < in.sizes.angles ? map[step * stride + kAggregateAngles + n] : 0};
      },
      [&](const Aggregate& aggregate, float2& state) {
        float cos = 1, sin = 0;
        if (in.sizes.angles > 0) sincospif(gradient ? aggregate.angle : -aggregate.angle, &sin, &cos);
        const float decay = fast_exp2(aggregate.decay);
        state = {decay * (state.x * cos - state.y * sin) + aggregate.own.x,
                 decay * (state.x * sin + state.y * cos) + aggregate.own.y};
      },
      [&](int64_t step, float2 state) { own[step * stride] = state.x, own[step * stride + kTile] = state.y; });
}

}  // namespace

void find_segment_entries(const SsdInputs& in, bool gradient, float* aggregates, const float* slots,
                          const Launch& launch) {
  constexpr int kBlockChannels = 2;
  start(scan_segments, dim3(in.packing.sequences, in.sizes.channels() / kBlockChannels), dim3(kWarp, kBlockChannels), 0,
        launch, in, gradient, aggregates, slots);
}

}  // namespace dnamamba::kernels::cuda
