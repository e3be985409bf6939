// The convolution of one sub-chunk, for a lane's V adjacent channels. Its window x[i] is the input at position i - 3.
#pragma once

#include <type_traits>

#include "kernels/causal_conv.hpp"
#include "kernels/device/cuda_common.cuh"

namespace dnamamba::kernels::cuda {

template <int V>
struct Filter {
  float parameters[kConvRows][V];

  Filter() = default;
  __device__ Filter(const ConvInputs& in, int channel) {
#pragma unroll
    for (int k = 0; k < kConvRows; ++k) {
      const auto own = load_pack<V>(in.parameters + k * in.channels + channel);
      for (int v = 0; v < V; ++v) parameters[k][v] = own[v];
    }
  }

  __device__ float apply(const auto* window, int v) const {
    float sum = parameters[kTaps][v];
#pragma unroll
    for (int k = 0; k < kTaps; ++k) sum += parameters[k][v] * window[k][v];
    return sum;
  }
};

// The SiLU of a result that is stored as T. In bf16 one tanh.approx is precise enough.
template <class T>
__device__ float silu_for(float x) {
  if constexpr (!std::is_same_v<T, bf16>) return silu(x);
  const float half = 0.5F * x;
  return fmaf(fast_tanh(half), half, half);
}

// At a sequence's start, the window begins with the convolution state.
template <class T, int V, int Count>
__device__ void begin_window(const ConvInputs& in, const SubChunk& sub_chunk, int channel, Pack<T, V> (&x)[Count]) {
  const float* conv_state = in.packing.slot_in(in.conv_state_in, sub_chunk.sequence, in.conv_state_size());
#pragma unroll
  for (int i = 0; i < kConvStateRows; ++i) {
    for (int v = 0; v < V; ++v) x[i].set(v, conv_state != nullptr ? conv_state[i * in.channels + channel + v] : 0);
  }
}

// Writes u in T.
template <class T, class X, int V>
__device__ void convolve_window(const ConvForward& op, const SubChunk& sub_chunk, int channel, const Filter<V>& filter,
                                const Pack<X, V> (&x)[kConvReach]) {
  const ConvInputs& in = op.in;
  const int rows = sub_chunk.rows();
  const Strided<T> to(op.u, sub_chunk.row, channel);
#pragma unroll
  for (int t = 0; t < kSubChunkRows; ++t) {
    float u[V];
    for (int v = 0; v < V; ++v) u[v] = silu_for<T>(filter.apply(x + t, v));
    const Pack<T, V> pack = packed<T>(u);
    if (t < rows) store_pack(to + t, pack);
  }

  if (sub_chunk.rest > kSubChunkRows) return;
  float* conv_state = in.packing.slot_out(op.conv_state_out, sub_chunk.sequence, in.conv_state_size());
  if (conv_state == nullptr) return;
#pragma unroll
  for (int i = 1; i < kConvReach; ++i) {
    if (i < rows || i >= rows + kConvStateRows) continue;
    for (int v = 0; v < V; ++v) conv_state[(i - rows) * in.channels + channel + v] = x[i][v];
  }
}

}  // namespace dnamamba::kernels::cuda
