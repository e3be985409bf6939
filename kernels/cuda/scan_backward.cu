// The selective scan's backward pass. With g = dy·silu(z) and α[t] = exp(Δ[t]·a), for each channel and state:
//
//   dh[t] = C[t]·g[t] + α[t+1]·dh[t+1]           dB[t] = Σ_e dh[t]·Δ[t]·u[t],    dC[t] = Σ_e g[t]·h[t]
//   du[t] = d·g[t] + Δ[t]·Σ_n dh[t]·B[t]         dΔ[t] = Σ_n dh[t]·(a·α[t]·h[t-1] + B[t]·u[t])
//   da    = Σ_t dh[t]·Δ[t]·α[t]·h[t-1]
//
// Sub-chunks go from right to left. For each state, a thread recomputes the sub-chunk's h and decays in registers from
// the kept state, then sweeps back over them: one exponential each. dB and dC are sums over channels: first within a
// warp, then over the block, then over blocks.

#include "kernels/cuda/scan_thread.cuh"
#include "kernels/device/lane_sums.cuh"
#include "kernels/device/sum_rows.cuh"

namespace dnamamba::kernels::cuda {
namespace {

// The most blocks that a multiprocessor holds without spilling registers.
constexpr int kResidentBlocks = 3;
constexpr int kWarps = kScanThreads / kWarp;
constexpr int kPerStateArrays = 3;

struct Partials {
  float* d_bc;          // [channel blocks, rows, 2N]
  float* d_parameters;  // [segments, N + 2, E]
};

// A warp's dB and dC for one sub-chunk: [16, 2N], its rows padded against bank conflicts.
DNAMAMBA_SHARED int warp_sums_stride(const ScanInputs& in) { return 2 * in.states + 1; }
DNAMAMBA_SHARED int warp_sums_floats(const ScanInputs& in) { return kSubChunkRows * warp_sums_stride(in); }
DNAMAMBA_SHARED int warp_sums_offset(const ScanInputs& in) {
  return staged_floats(in) + kPerStateArrays * per_state_floats(in);
}

// One channel of a sub-chunk: what the sweeps read, and what they add up over the states.
struct SubChunkTerms {
  float delta[kSubChunkRows], delta_u[kSubChunkRows], d_y[kSubChunkRows];
  float y[kSubChunkRows] = {}, d_delta_u[kSubChunkRows] = {}, d_delta_log2[kSubChunkRows] = {};
};

// Returns this lane's share of the warp's sums: position 4·(lane % 4) + lane / 8, dC if lane / 4 is odd.
template <class T>
__device__ float sweep_state(const ScanInputs& in, int n, float a_log2, float entry, const EightSums<T>& eight_sums,
                             SubChunkTerms& terms, float& d_state, float& d_a) {
  float h[kSubChunkRows + 1], decay[kSubChunkRows];
  h[0] = entry;
  for_each_staged(in.rank + n, [&](int t, float b) {
    decay[t] = fast_exp2(terms.delta[t] * a_log2);
    h[t + 1] = fmaf(decay[t], h[t], terms.delta_u[t] * b);
  });

  float d_h = d_state, d_a_here = 0;
  float quad_sums[kSubChunkRows / 4];
#pragma unroll
  for (int quad = kSubChunkRows / 4 - 1; quad >= 0; --quad) {
    const auto b = staged_quad(in.rank + n, quad);
    const auto c = staged_quad(in.rank + in.states + n, quad);
    float d_bc[8];
#pragma unroll
    for (int i = 3; i >= 0; --i) {
      const int t = 4 * quad + i;
      terms.y[t] += c[i] * h[t + 1];
      d_h += c[i] * terms.d_y[t];
      d_bc[2 * i] = d_h * terms.delta_u[t];
      d_bc[2 * i + 1] = terms.d_y[t] * h[t + 1];
      terms.d_delta_u[t] += d_h * b[i];
      d_h *= decay[t];
      const float d_exponent = d_h * h[t];
      terms.d_delta_log2[t] += d_exponent * a_log2;
      d_a_here += d_exponent * terms.delta[t];
    }
    quad_sums[quad] = eight_sums(d_bc);
  }
  d_state = d_h;
  d_a += d_a_here;
  return transposing_sum<4, 1>(quad_sums);
}

// The whole block calls it.
__device__ void store_block_sums(const ScanInputs& in, const SubChunk& sub_chunk, float* d_bc) {
  constexpr int kColumnLanes = kScanThreads / kSubChunkRows;
  const int t = static_cast<int>(threadIdx.x) / kColumnLanes;
  const float* from = shared_floats() + warp_sums_offset(in) + t * warp_sums_stride(in);
  float* to = d_bc + (blockIdx.y * in.packing.rows + sub_chunk.row + t) * 2 * in.states;
  __syncthreads();
  if (t >= sub_chunk.rows()) return;
  for (int column = static_cast<int>(threadIdx.x) % kColumnLanes; column < 2 * in.states; column += kColumnLanes) {
    float sum = 0;
#pragma unroll
    for (int warp = 0; warp < kWarps; ++warp) sum += from[warp * warp_sums_floats(in) + column];
    to[column] = sum;
  }
}

template <class T>
__device__ void begin_sub_chunk(const ScanBackward& op, const ScanThread& thread, const SubChunk& sub_chunk,
                                SubChunkTerms& terms) {
  const Column<T> u(op.in.u, sub_chunk, thread.channel), z(op.in.z, sub_chunk, thread.channel);
  const Column<T> d_out(op.d_y, sub_chunk, thread.channel);
  stage_selection<T>(op.in, sub_chunk);
  compute_delta(op.in, sub_chunk, thread.channel, terms.delta);
  // A shadow thread must add nothing to dB and dC.
  const float counted = thread.active ? 1 : 0;
#pragma unroll
  for (int t = 0; t < kSubChunkRows; ++t) {
    terms.delta_u[t] = counted * terms.delta[t] * u[t];
    terms.d_y[t] = counted * d_out[t] * silu(z[t]);
  }
}

// Reads the inputs again, from cache: the sweeps have no registers to spare for them.
template <class T>
__device__ void finish_sub_chunk(const ScanBackward& op, const ScanThread& thread, const SubChunk& sub_chunk,
                                 const SubChunkTerms& terms, float& d_d, float& d_bias) {
  const Column<T> u(op.in.u, sub_chunk, thread.channel), z(op.in.z, sub_chunk, thread.channel);
  const Column<T> d_out(op.d_y, sub_chunk, thread.channel);
  const float d = op.in.d[thread.channel];
  float d_u[kSubChunkRows], d_z[kSubChunkRows], d_step[kSubChunkRows];
#pragma unroll
  for (int t = 0; t < kSubChunkRows; ++t) {
    d_u[t] = terms.d_y[t] * d + terms.d_delta_u[t] * terms.delta[t];
    d_step[t] = (kLn2 * terms.d_delta_log2[t] + terms.d_delta_u[t] * u[t]) * softplus_gradient_at_value(terms.delta[t]);
    d_z[t] = d_out[t] * (terms.y[t] + d * u[t]) * silu_gradient(z[t]);
    d_d += terms.d_y[t] * u[t];
    d_bias += d_step[t];
  }
  store_column<T>(op.d_u, sub_chunk, thread, d_u);
  store_column<T>(op.d_step, sub_chunk, thread, d_step);
  store_column<T>(op.d_z, sub_chunk, thread, d_z);
}

// Brings a full sub-chunk's inputs and kept states for this block into the L2 cache, in pieces of 64 bytes.
template <class T>
__device__ void prefetch_sub_chunk(const ScanBackward& op, const SubChunk& sub_chunk, const float* kept) {
  constexpr int kPieces = kScanThreads / kSubChunkRows;
  const auto prefetch = [](const void* address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); };
  const int row = static_cast<int>(threadIdx.x) / kPieces,
            within = static_cast<int>(threadIdx.x) % kPieces * kSubChunkRows;
  const int channel = min(static_cast<int>(blockIdx.y) * kScanThreads + within, op.in.channels - 1);
  prefetch(element<T>(op.in.u, sub_chunk.row + row, channel));
  prefetch(element<T>(op.in.z, sub_chunk.row + row, channel));
  prefetch(element<T>(op.d_y, sub_chunk.row + row, channel));
  prefetch(element<T>(op.in.selection, sub_chunk.row + row, min(within, op.in.selection_width() - 1)));
  prefetch(kept + min(row, op.in.states - 1) * op.in.channels + channel);
}

template <class T>
__global__ void __launch_bounds__(kScanThreads, kResidentBlocks)
    scan_backward(ScanBackward op, const float* entries, Partials partials) {
  const ScanInputs& in = op.in;
  const ScanThread thread(in);
  const PerState a_log2(in, 0), d_state(in, 1), d_a(in, 2);
  thread.load(in, in.a, a_log2, kLog2E);
  thread.load(in,
              thread.whole_sequence() ? in.packing.slot_out(op.d_state_out, thread.start.sequence, in.state_size())
                                      : entries + thread.segment * in.state_size(),
              d_state);
  thread.load(in, nullptr, d_a);
  float d_d = 0, d_bias = 0;

  const EightSums<T> eight_sums;
  const int lane = static_cast<int>(threadIdx.x) % kWarp;
  float* lane_sums = shared_floats() + warp_sums_offset(in) +
                     static_cast<int>(threadIdx.x) / kWarp * warp_sums_floats(in) +
                     (4 * (lane % 4) + lane / 8) * warp_sums_stride(in) + lane / 4 % 2 * in.states;

  for (int index = thread.sub_chunks - 1; index >= 0; --index) {
    const SubChunk sub_chunk = thread.sub_chunk(index);
    const Strided kept(op.sub_chunk_states + (thread.first_sub_chunk + index) * in.state_size() + thread.channel,
                       in.channels);
    // Each kept state is fetched one sweep before it is needed.
    float next_entry = kept[0];
    SubChunkTerms terms;
    begin_sub_chunk<T>(op, thread, sub_chunk, terms);
    if (index > 0)
      prefetch_sub_chunk<T>(op, thread.sub_chunk(index - 1),
                            op.sub_chunk_states + (thread.first_sub_chunk + index - 1) * in.state_size());
#pragma unroll 1
    for (int n = 0; n < in.states; ++n) {
      const float entry = next_entry;
      next_entry = kept[min(n + 1, in.states - 1)];
      lane_sums[n] = sweep_state(in, n, a_log2[n], entry, eight_sums, terms, d_state[n], d_a[n]);
    }
    finish_sub_chunk<T>(op, thread, sub_chunk, terms, d_d, d_bias);
    store_block_sums(in, sub_chunk, partials.d_bc);
  }

  if (thread.first_segment) {
    thread.store(in, d_state, in.packing.slot_in(op.d_state_in, thread.start.sequence, in.state_size()));
  }
  float* d_parameters = partials.d_parameters + thread.segment * (in.states + 2) * in.channels;
  thread.store(in, d_a, d_parameters);
  if (!thread.active) return;
  d_parameters[in.state_size() + thread.channel] = d_d;
  d_parameters[in.state_size() + in.channels + thread.channel] = d_bias;
}

constexpr int kSumRows = 8;
constexpr int kSumRowsPerThread = 8;

template <class T>
__global__ void sum_channel_blocks(const float* parts, int blocks, int64_t rows, int width, Rows sums) {
  const int64_t first_row = (int64_t{blockIdx.x} * kSumRows + threadIdx.y) * kSumRowsPerThread;
  for (int column = static_cast<int>(threadIdx.x); column < width; column += kWarp) {
    float sum[kSumRowsPerThread] = {};
    for (int block = 0; block < blocks; ++block) {
#pragma unroll
      for (int i = 0; i < kSumRowsPerThread; ++i) {
        if (first_row + i < rows) sum[i] += parts[(block * rows + first_row + i) * width + column];
      }
    }
#pragma unroll
    for (int i = 0; i < kSumRowsPerThread; ++i) {
      if (first_row + i < rows) *element<T>(sums, first_row + i, column) = static_cast<T>(sum[i]);
    }
  }
}

}  // namespace

void run(const ScanBackward& op, const Launch& launch) {
  const ScanInputs& in = op.in;
  const dim3 grid = scan_grid(in);
  const int64_t parameters = in.state_size() + int64_t{2} * in.channels;
  const Partials partials{launch.scratch(grid.y * in.packing.rows * 2 * in.states),
                          launch.scratch(in.packing.segments * parameters)};
  const float* entries = segment_entry_gradients(op, launch);
  with_element(in.precision, [&]<class T>(T) {
    start(scan_backward<T>, grid, kScanThreads, warp_sums_offset(in) + kWarps * warp_sums_floats(in), launch, op,
          entries, partials);
    start(sum_channel_blocks<T>, blocks_for(in.packing.rows, int64_t{kSumRows} * kSumRowsPerThread),
          dim3(kWarp, kSumRows), 0, launch, partials.d_bc, static_cast<int>(grid.y), in.packing.rows, 2 * in.states,
          op.d_bc);
  });
  sum_rows(partials.d_parameters, in.packing.segments, parameters, op.d_parameters, launch);
}

}  // namespace dnamamba::kernels::cuda
