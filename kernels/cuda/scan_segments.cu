// Mamba-1's segment aggregates; see device/segment_scan.hpp. A segment multiplies the incoming state by exp(a·ΣΔ).
#include "kernels/cuda/scan_thread.cuh"
#include "kernels/device/segment_scan.hpp"

namespace dnamamba::kernels::cuda {
namespace {

enum class Direction : uint8_t { forward, backward };

struct Aggregates {
  float* states;      // [segments, N, E]
  float* delta_sums;  // [segments, E]
};

template <class T, Direction Way>
__global__ void __launch_bounds__(kScanThreads) find_aggregates(ScanInputs in, Rows d_y, Aggregates out) {
  constexpr bool kForward = Way == Direction::forward;
  const ScanThread thread(in);
  if (thread.whole_sequence()) return;
  const PerState a_log2(in, 0), state(in, 1);
  thread.load(in, in.a, a_log2, kLog2E);
  thread.load(in, nullptr, state);
  float delta_sum = 0;

  for (int index = 0; index < thread.sub_chunks; ++index) {
    const SubChunk sub_chunk = thread.sub_chunk(kForward ? index : thread.sub_chunks - 1 - index);
    const Column<T> source(kForward ? in.u : d_y, sub_chunk, thread.channel);
    const Column<T> z(in.z, sub_chunk, thread.channel);
    stage_selection<T>(in, sub_chunk);
    float delta[kSubChunkRows], drive[kSubChunkRows];
    compute_delta(in, sub_chunk, thread.channel, delta);
    float sub_chunk_sum = 0;
#pragma unroll
    for (int t = 0; t < kSubChunkRows; ++t) {
      drive[t] = source[t] * (kForward ? delta[t] : silu(z[t]));
      sub_chunk_sum += delta[t];
    }
    delta_sum += sub_chunk_sum;

#pragma unroll 2
    for (int n = 0; n < in.states; ++n) {
      const float a = a_log2[n];
      float h = state[n];
      float weights[kSubChunkRows];
      for_each_staged(in.rank + (kForward ? 0 : in.states) + n, [&](int t, float value) { weights[t] = value; });
#pragma unroll
      for (int step = 0; step < kSubChunkRows; ++step) {
        const int t = kForward ? step : kSubChunkRows - 1 - step;
        const float decay = fast_exp2(delta[t] * a);
        h = kForward ? fmaf(decay, h, drive[t] * weights[t]) : decay * fmaf(drive[t], weights[t], h);
      }
      state[n] = h;
    }
  }
  thread.store(in, state, out.states + thread.segment * in.state_size());
  if (thread.active) out.delta_sums[thread.segment * in.channels + thread.channel] = delta_sum;
}

// One thread per sequence, state and channel replaces each aggregate by its segment's entry.
template <Direction Way>
__global__ void find_entries(ScanInputs in, const float* boundary_slots, Aggregates aggregates) {
  constexpr bool kForward = Way == Direction::forward;
  constexpr int kInFlight = 16;
  const int64_t sequence = blockIdx.x;
  const int64_t first = in.packing.first_segment[sequence];
  const int64_t count = in.packing.first_segment[sequence + 1] - first;
  const int at = static_cast<int>(blockIdx.y * kScanThreads + threadIdx.x);
  if (count == 1 || at >= in.state_size()) return;
  const int channel = at % in.channels;
  const auto segment = [&](int64_t step) { return first + (kForward ? step : count - 1 - step); };

  const float* boundary = kForward ? in.packing.slot_in(boundary_slots, sequence, in.state_size())
                                   : in.packing.slot_out(boundary_slots, sequence, in.state_size());
  const float a_log2 = kLog2E * in.a[at];
  const auto state_of = [&](int64_t step) { return aggregates.states + segment(step) * in.state_size() + at; };
  struct Aggregate {
    float delta_sum, own;
  };
  scan_aggregates<kInFlight>(
      count, boundary != nullptr ? boundary[at] : 0.F,
      [&](int64_t step) {
        return Aggregate{aggregates.delta_sums[segment(step) * in.channels + channel], *state_of(step)};
      },
      [&](const Aggregate& aggregate, float& h) {
        h = fmaf(fast_exp2(aggregate.delta_sum * a_log2), h, aggregate.own);
      },
      [&](int64_t step, float h) { *state_of(step) = h; });
}

template <Direction Way>
const float* segment_entries(const ScanInputs& in, Rows d_y, const float* boundary_slots, const Launch& launch) {
  if (in.packing.segments == in.packing.sequences) return nullptr;
  const Aggregates aggregates{launch.scratch(in.packing.segments * in.state_size()),
                              launch.scratch(in.packing.segments * in.channels)};
  with_element(in.precision, [&]<class T>(T) {
    start(find_aggregates<T, Way>, scan_grid(in), kScanThreads, staged_floats(in) + 2 * per_state_floats(in), launch,
          in, d_y, aggregates);
  });
  start(find_entries<Way>, dim3(in.packing.sequences, blocks_for(in.state_size(), kScanThreads)), kScanThreads, 0,
        launch, in, boundary_slots, aggregates);
  return aggregates.states;
}

}  // namespace

const float* segment_entry_states(const ScanForward& op, const Launch& launch) {
  return segment_entries<Direction::forward>(op.in, {}, op.state_in, launch);
}

const float* segment_entry_gradients(const ScanBackward& op, const Launch& launch) {
  return segment_entries<Direction::backward>(op.in, op.d_y, op.d_state_out, launch);
}

}  // namespace dnamamba::kernels::cuda
