// The forward pass of kernels/selective_scan.hpp. It is bound by the special-function units: one exponential per state.
#include "kernels/cuda/scan_thread.cuh"

namespace dnamamba::kernels::cuda {
namespace {

// The fastest on an H100, of three to six blocks and one to eight states at a time.
constexpr int kResidentBlocks = 4;
constexpr int kStatesAtOnce = 4;

template <class T, bool KeepSubChunkStates>
__global__ void __launch_bounds__(kScanThreads, kResidentBlocks) scan_forward(ScanForward op, const float* entries) {
  const ScanInputs& in = op.in;
  const ScanThread thread(in);
  const PerState a_log2(in, 0), state(in, 1);
  thread.load(in, in.a, a_log2, kLog2E);
  thread.load(in,
              thread.whole_sequence() ? in.packing.slot_in(op.state_in, thread.start.sequence, in.state_size())
                                      : entries + thread.segment * in.state_size(),
              state);
  const float d = in.d[thread.channel];

  for (int index = 0; index < thread.sub_chunks; ++index) {
    const SubChunk sub_chunk = thread.sub_chunk(index);
    const Column<T> u(in.u, sub_chunk, thread.channel);
    stage_selection<T>(in, sub_chunk);
    float delta[kSubChunkRows], delta_u[kSubChunkRows], y[kSubChunkRows];
    compute_delta(in, sub_chunk, thread.channel, delta);
#pragma unroll
    for (int t = 0; t < kSubChunkRows; ++t) {
      delta_u[t] = delta[t] * u[t];
      y[t] = d * u[t];
    }
    const Column<T> z(in.z, sub_chunk, thread.channel);

    float* kept = KeepSubChunkStates
                      ? op.sub_chunk_states + (thread.first_sub_chunk + index) * in.state_size() + thread.channel
                      : nullptr;
#pragma unroll kStatesAtOnce
    for (int n = 0; n < in.states; ++n) {
      const float a = a_log2[n];
      float h = state[n];
      if (KeepSubChunkStates && thread.active) kept[n * in.channels] = h;
#pragma unroll
      for (int quad = 0; quad < kSubChunkRows / 4; ++quad) {
        const auto b = staged_quad(in.rank + n, quad);
        const auto c = staged_quad(in.rank + in.states + n, quad);
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          const int t = 4 * quad + i;
          h = fmaf(fast_exp2(delta[t] * a), h, delta_u[t] * b[i]);
          y[t] += c[i] * h;
        }
      }
      state[n] = h;
    }

#pragma unroll
    for (int t = 0; t < kSubChunkRows; ++t) y[t] *= silu(z[t]);
    store_column<T>(op.y, sub_chunk, thread, y);
  }
  if (thread.last_segment) {
    thread.store(in, state, in.packing.slot_out(op.state_out, thread.start.sequence, in.state_size()));
  }
}

}  // namespace

void run(const ScanForward& op, const Launch& launch) {
  const float* entries = segment_entry_states(op, launch);
  with_element(op.in.precision, [&]<class T>(T) {
    start(op.sub_chunk_states != nullptr ? scan_forward<T, true> : scan_forward<T, false>, scan_grid(op.in),
          kScanThreads, staged_floats(op.in) + 2 * per_state_floats(op.in), launch, op, entries);
  });
}

}  // namespace dnamamba::kernels::cuda
