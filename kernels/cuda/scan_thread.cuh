// What the selective scan's kernels share.
//
// A block scans 128 channels of one segment, one thread per channel, a sub-chunk at a time. A thread holds the
// sub-chunk's 16 positions in registers and loops over the states, which wait in shared memory; so N and R are
// run-time values. r, B and C are staged in shared memory and read by broadcast, four positions per load.
// Positions past the end of a sequence get Δ = 0, which leaves the state as it is.
#pragma once

#include <type_traits>

#include "kernels/device/cuda_common.cuh"
#include "kernels/selective_scan.hpp"

namespace dnamamba::kernels::cuda {

inline constexpr int kScanThreads = 128;
// Padded so that staging meets no bank conflict, and still a multiple of 16 bytes.
inline constexpr int kStagedStride = kSubChunkRows + 4;

inline dim3 scan_grid(const ScanInputs& in) {
  return {static_cast<unsigned>(in.packing.segments), blocks_for(in.channels, kScanThreads)};
}

DNAMAMBA_SHARED inline int staged_floats(const ScanInputs& in) { return in.selection_width() * kStagedStride; }
DNAMAMBA_SHARED inline int per_state_floats(const ScanInputs& in) { return in.states * kScanThreads; }

__device__ inline float* shared_floats() {
  extern __shared__ float4 shared_memory[];
  return reinterpret_cast<float*>(shared_memory);
}

// One value for each state of this thread's channel, in shared memory.
struct PerState {
  float* values;

  // The block's array number `index`, after the staged sub-chunk.
  __device__ PerState(const ScanInputs& in, int index)
      : values(shared_floats() + staged_floats(in) + index * per_state_floats(in) + threadIdx.x) {}
  __device__ float& operator[](int n) const { return values[n * kScanThreads]; }
};

// This thread's share of the work.
struct ScanThread {
  int64_t segment, first_sub_chunk;
  int sub_chunks;
  SubChunk start;
  bool active;  // threads past the last channel shadow it, and write nothing
  int channel;
  bool first_segment, last_segment;

  __device__ explicit ScanThread(const ScanInputs& in)
      : segment(blockIdx.x),
        first_sub_chunk(in.packing.segment_first_sub_chunk[segment]),
        sub_chunks(static_cast<int>(in.packing.segment_first_sub_chunk[segment + 1] - first_sub_chunk)),
        start(in.packing.sub_chunk(first_sub_chunk)),
        active(static_cast<int>(blockIdx.y * kScanThreads + threadIdx.x) < in.channels),
        channel(active ? static_cast<int>(blockIdx.y * kScanThreads + threadIdx.x) : in.channels - 1),
        first_segment(start.position == 0),
        last_segment(start.rest <= int64_t{sub_chunks} * kSubChunkRows) {}

  [[nodiscard]] __device__ bool whole_sequence() const { return first_segment && last_segment; }

  [[nodiscard]] __device__ SubChunk sub_chunk(int index) const {
    const int64_t skipped = int64_t{index} * kSubChunkRows;
    return {start.sequence, start.row + skipped, start.position + skipped, start.rest - skipped};
  }

  // Null stands for zeros.
  __device__ void load(const ScanInputs& in, const float* from, const PerState& to, float factor = 1) const {
#pragma unroll 8
    for (int n = 0; n < in.states; ++n) to[n] = from != nullptr ? factor * from[n * in.channels + channel] : 0;
  }

  __device__ void store(const ScanInputs& in, const PerState& from, float* to) const {
    if (to == nullptr || !active) return;
    for (int n = 0; n < in.states; ++n) to[n * in.channels + channel] = from[n];
  }
};

// Calls body(t) for t < count. Nearly every sub-chunk is full, and then needs no test per row.
template <class Body>
__device__ void for_each_row(int count, const Body& body) {
  if (count == kSubChunkRows) {
#pragma unroll
    for (int t = 0; t < kSubChunkRows; ++t) body(t);
  } else {
#pragma unroll
    for (int t = 0; t < kSubChunkRows - 1; ++t) {
      if (t < count) body(t);
    }
  }
}

// One channel of a sub-chunk, zero past its last row. Kept as stored, so that nothing waits for the loads here.
template <class T>
struct Column {
  using Bits = std::conditional_t<sizeof(T) == 2, uint16_t, uint32_t>;
  uint32_t bits[kSubChunkRows] = {};

  __device__ Column(const Rows& rows, const SubChunk& sub_chunk, int channel) {
    const Strided<const Bits> from(rows, sub_chunk.row, channel);
    for_each_row(sub_chunk.rows(), [&](int t) { bits[t] = from[t]; });
  }
  __device__ float operator[](int t) const { return __uint_as_float(bits[t] << (32 - 8 * sizeof(T))); }
};

template <class T>
__device__ void store_column(const Rows& rows, const SubChunk& sub_chunk, const ScanThread& thread,
                             const float (&values)[kSubChunkRows]) {
  const Strided<T> to(rows, sub_chunk.row, thread.channel);
  for_each_row(thread.active ? sub_chunk.rows() : 0, [&](int t) { to[t] = static_cast<T>(values[t]); });
}

// Transposes the sub-chunk's r, B and C into shared memory. The whole block calls it.
template <class T>
__device__ void stage_selection(const ScanInputs& in, const SubChunk& sub_chunk) {
  constexpr int kColumnLanes = kScanThreads / kSubChunkRows;
  constexpr int kInFlight = 5;
  const int t = static_cast<int>(threadIdx.x) / kColumnLanes;
  const int width = in.selection_width();
  const int stored = t < sub_chunk.rows() ? width : 0;
  __syncthreads();
  for (int first = static_cast<int>(threadIdx.x) % kColumnLanes; first < width; first += kInFlight * kColumnLanes) {
    const T* from = element<T>(in.selection, sub_chunk.row + t, first);
    float* to = shared_floats() + first * kStagedStride + t;
    T values[kInFlight];
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) values[i] = i * kColumnLanes < stored - first ? from[i * kColumnLanes] : T{};
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      if (i * kColumnLanes < width - first) to[i * kColumnLanes * kStagedStride] = static_cast<float>(values[i]);
    }
  }
  __syncthreads();
}

// Positions 4·quad to 4·quad + 3 of one staged column.
__device__ inline Pack<float, 4> staged_quad(int column, int quad) {
  return load_pack<4>(shared_floats() + column * kStagedStride + 4 * quad);
}

// Calls body(t, value) for each position of one staged column.
template <class Body>
__device__ void for_each_staged(int column, const Body& body) {
#pragma unroll
  for (int quad = 0; quad < kSubChunkRows / 4; ++quad) {
    const auto values = staged_quad(column, quad);
#pragma unroll
    for (int i = 0; i < 4; ++i) body(4 * quad + i, values[i]);
  }
}

__device__ inline void compute_delta(const ScanInputs& in, const SubChunk& sub_chunk, int channel,
                                     float (&delta)[kSubChunkRows]) {
  const float bias = __ldg(in.dt_bias + channel);
#pragma unroll
  for (float& value : delta) value = bias;
#pragma unroll 4
  for (int j = 0; j < in.rank; ++j) {
    const float weight = __ldg(in.dt_weight + j * in.channels + channel);
    for_each_staged(j, [&](int t, float r) { delta[t] += weight * r; });
  }
#pragma unroll
  for (float& value : delta) value = softplus(value);
  const int count = sub_chunk.rows();
  if (count == kSubChunkRows) return;
#pragma unroll
  for (int t = 1; t < kSubChunkRows; ++t) delta[t] = t < count ? delta[t] : 0;
}

// What enters each segment of a split sequence, [segments, N, E], or null if no sequence is split:
// the state from the left, or its gradient from the right.
const float* segment_entry_states(const ScanForward& op, const Launch& launch);
const float* segment_entry_gradients(const ScanBackward& op, const Launch& launch);

}  // namespace dnamamba::kernels::cuda
