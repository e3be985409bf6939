// The convolution of kernels/causal_conv.hpp. A warp takes one sub-chunk, and each lane V adjacent channels of it. All
// of a sub-chunk's rows are requested before the first is used, which is what keeps device memory busy.
#include <algorithm>
#include <type_traits>

#include "kernels/device/conv_window.cuh"
#include "kernels/device/sum_rows.cuh"

namespace dnamamba::kernels::cuda {
namespace {

constexpr int kBlockSubChunks = 4;
// Each warp of the backward pass leaves one partial sum of the parameters' gradients.
constexpr int64_t kMostBackwardBlocks = 1024;
// The backward pass's blocks on a multiprocessor. For bf16, five are the fastest on an H200.
template <class T>
constexpr int kResidentBlocks = std::is_same_v<T, bf16> ? 5 : 3;

// Neighbouring blocks take the same rows, so that those are read whole at about the same time.
template <int V>
struct Share {
  int channel;
  int64_t warp, warps;

  __device__ explicit Share(const ConvInputs& in) {
    const unsigned groups = (in.channels + kWarp * V - 1) / (kWarp * V);
    channel = static_cast<int>(blockIdx.x % groups * kWarp + threadIdx.x) * V;
    warp = int64_t{blockIdx.x / groups} * kBlockSubChunks + threadIdx.y;
    warps = int64_t{gridDim.x / groups} * kBlockSubChunks;
  }
};

__device__ int nearby_rest(const SubChunk& sub_chunk) {
  return static_cast<int>(min(sub_chunk.rest, int64_t{2} * kSubChunkRows));
}

// The SiLU's gradient, for a result that is stored as T. In bf16 one tanh.approx is precise enough.
template <class T>
__device__ float silu_gradient_for(float x) {
  if constexpr (!std::is_same_v<T, bf16>) return silu_gradient(x);
  const float half = 0.5F * x, tanh = fast_tanh(half);
  return 0.5F * (half * (1 - tanh * tanh) + tanh) + 0.5F;
}

// The window has zeros past the end of the sequence.
template <class T, int V, int Count>
__device__ void load_window(const ConvInputs& in, const SubChunk& sub_chunk, int channel, Pack<T, V> (&x)[Count]) {
  const Strided<const T> from(in.x, sub_chunk.row - kConvStateRows, channel);
  const int rest = nearby_rest(sub_chunk);
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    const bool inside = i < kConvStateRows ? sub_chunk.position > 0 : i - kConvStateRows < rest;
    x[i] = inside ? load_pack<V>(from + i) : Pack<T, V>{};
  }
  if (sub_chunk.position == 0) begin_window(in, sub_chunk, channel, x);
}

template <class T, int V>
__global__ void __launch_bounds__(kWarp* kBlockSubChunks) conv_forward(ConvForward op) {
  const ConvInputs& in = op.in;
  const Share<V> share(in);
  const int channel = share.channel;
  if (channel >= in.channels || share.warp >= in.packing.sub_chunks) return;
  const SubChunk sub_chunk = in.packing.sub_chunk(share.warp);
  Pack<T, V> x[kConvStateRows + kSubChunkRows];
  load_window(in, sub_chunk, channel, x);
  convolve_window<T>(op, sub_chunk, channel, Filter<V>(in, channel), x);
}

// Most sub-chunks are `Inside` their sequence as far as they reach, and then nothing needs a test.
template <class T, int V, bool Inside>
__device__ void backward_sub_chunk(const ConvBackward& op, const SubChunk& sub_chunk, int channel,
                                   const Filter<V>& filter, float (&d_parameters)[kConvRows][V]) {
  const ConvInputs& in = op.in;
  const int rest = Inside ? 2 * kSubChunkRows : nearby_rest(sub_chunk);
  Pack<T, V> x[kConvStateRows + kConvReach];
  Pack<T, V> d_u[kConvReach];
  const Strided<const T> from(op.d_u, sub_chunk.row, channel);
#pragma unroll
  for (int t = 0; t < kConvReach; ++t) d_u[t] = t < rest ? load_pack<V>(from + t) : Pack<T, V>{};
  load_window(in, Inside ? SubChunk{sub_chunk.sequence, sub_chunk.row, kSubChunkRows, rest} : sub_chunk, channel, x);

  const float* d_conv_state_out =
      Inside ? nullptr : in.packing.slot_out(op.d_conv_state_out, sub_chunk.sequence, in.conv_state_size());
  float* d_conv_state_in = !Inside && sub_chunk.position == 0
                               ? in.packing.slot_in(op.d_conv_state_in, sub_chunk.sequence, in.conv_state_size())
                               : nullptr;
  const Strided<T> to(op.d_x, sub_chunk.row - kConvStateRows, channel);
  float d_x[kConvStateRows + kConvReach][V] = {};
#pragma unroll
  for (int t = 0; t < kConvReach; ++t) {
    for (int v = 0; v < V; ++v) {
      const float d_sum = d_u[t][v] * silu_gradient_for<T>(filter.apply(x + t, v));
#pragma unroll
      for (int k = 0; k < kTaps; ++k) {
        d_x[t + k][v] += d_sum * filter.parameters[k][v];
        if (t < kSubChunkRows) d_parameters[k][v] += d_sum * x[t + k][v];
      }
      if (t < kSubChunkRows) d_parameters[kTaps][v] += d_sum;
    }

    // Nothing later reaches d_x[t], which belongs to position t - 3.
    if (t - kConvStateRows >= rest) continue;
    if (d_conv_state_out != nullptr && t >= rest) {
      for (int v = 0; v < V; ++v) d_x[t][v] += d_conv_state_out[(t - rest) * in.channels + channel + v];
    }
    if (t >= kConvStateRows) {
      store_pack(to + t, packed<T>(d_x[t]));
    } else if (d_conv_state_in != nullptr) {
      for (int v = 0; v < V; ++v) d_conv_state_in[t * in.channels + channel + v] = d_x[t][v];
    }
  }
}

template <class T, int V>
__global__ void __launch_bounds__(kWarp* kBlockSubChunks, kResidentBlocks<T>)
    conv_backward(ConvBackward op, float* partials) {
  const ConvInputs& in = op.in;
  const Share<V> share(in);
  const int channel = share.channel;
  if (channel >= in.channels) return;
  const Filter<V> filter(in, channel);
  float d_parameters[kConvRows][V] = {};
  for (int64_t index = share.warp; index < in.packing.sub_chunks; index += share.warps) {
    const SubChunk sub_chunk = in.packing.sub_chunk(index);
    if (sub_chunk.position > 0 && sub_chunk.rest >= kConvReach) {
      backward_sub_chunk<T, V, true>(op, sub_chunk, channel, filter, d_parameters);
    } else {
      backward_sub_chunk<T, V, false>(op, sub_chunk, channel, filter, d_parameters);
    }
  }
#pragma unroll
  for (int k = 0; k < kConvRows; ++k) {
    for (int v = 0; v < V; ++v) {
      partials[(share.warp * kConvRows + k) * in.channels + channel + v] = d_parameters[k][v];
    }
  }
}

template <class T, int V, class... Arrays>
bool fits_packs(const ConvInputs& in, const Arrays&... arrays) {
  return in.channels % V == 0 && aligned(in.parameters, V * sizeof(float)) &&
         ((arrays.stride % V == 0 && aligned(arrays.data, V * sizeof(T))) && ...);
}

}  // namespace

void run(const ConvForward& op, const Launch& launch) {
  with_element(op.in.precision, [&]<class T>(T) {
    constexpr int kWide = 8 / sizeof(T);
    const bool wide = fits_packs<T, kWide>(op.in, op.in.x, op.u);
    const unsigned grid = blocks_for(op.in.packing.sub_chunks, kBlockSubChunks) *
                          blocks_for(op.in.channels, wide ? kWarp * kWide : kWarp);
    start(wide ? conv_forward<T, kWide> : conv_forward<T, 1>, grid, dim3(kWarp, kBlockSubChunks), 0, launch, op);
  });
}

void run(const ConvBackward& op, const Launch& launch) {
  const int64_t blocks = std::min(kMostBackwardBlocks, ceil_div(op.in.packing.sub_chunks, kBlockSubChunks));
  const int64_t parameters = int64_t{kConvRows} * op.in.channels;
  float* partials = launch.scratch(blocks * kBlockSubChunks * parameters);
  with_element(op.in.precision, [&]<class T>(T) {
    constexpr int kWide = 2;
    const bool wide = fits_packs<T, kWide>(op.in, op.in.x, op.d_u, op.d_x);
    const int64_t grid = blocks * blocks_for(op.in.channels, wide ? kWarp * kWide : kWarp);
    start(wide ? conv_backward<T, kWide> : conv_backward<T, 1>, grid, dim3(kWarp, kBlockSubChunks), 0, launch, op,
          partials);
  });
  sum_rows(partials, blocks * kBlockSubChunks, parameters, op.d_parameters, launch);
}

}  // namespace dnamamba::kernels::cuda
