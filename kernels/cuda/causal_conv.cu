// A warp takes one tile, and each lane V adjacent channels of it. All of a tile's rows are requested
// before the first is used, which is what keeps device memory busy.
#include <algorithm>

#include "kernels/causal_conv.hpp"
#include "kernels/cuda/common.cuh"
#include "kernels/cuda/sum_rows.cuh"

namespace dnamamba::kernels::cuda {
namespace {

constexpr int kBlockTiles = 4;
constexpr int kParameterRows = kTaps + 1;
// Each warp of the backward pass leaves one partial sum of the parameters' gradients.
constexpr int64_t kMostBackwardBlocks = 1024;

template <int V>
__device__ int first_channel() {
  return static_cast<int>(blockIdx.y * kWarp + threadIdx.x) * V;
}

__device__ int64_t warp_index() { return int64_t{blockIdx.x} * kBlockTiles + threadIdx.y; }

__device__ int nearby_rest(const Tile& tile) { return static_cast<int>(min(tile.rest, int64_t{2} * kTile)); }

template <int V>
struct Filter {
  float parameters[kParameterRows][V];

  __device__ Filter(const ConvInputs& in, int channel) {
#pragma unroll
    for (int k = 0; k < kParameterRows; ++k) {
      for (int v = 0; v < V; ++v) parameters[k][v] = in.parameters[k * in.channels + channel + v];
    }
  }

  template <class T>
  __device__ float apply(const Pack<T, V>* window, int v) const {
    float sum = parameters[kTaps][v];
#pragma unroll
    for (int k = 0; k < kTaps; ++k) sum += parameters[k][v] * window[k][v];
    return sum;
  }
};

// x[i] is the input at the tile's position i - 3: from the tail before the sequence, zero after it.
template <class T, int V, int Count>
__device__ void load_window(const ConvInputs& in, const Tile& tile, int channel, Pack<T, V> (&x)[Count]) {
  const Strided<const T> from(in.x, tile.row - kTailRows, channel);
  const int rest = nearby_rest(tile);
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    const bool inside = i < kTailRows ? tile.position > 0 : i - kTailRows < rest;
    x[i] = inside ? load_pack<V>(from + i) : Pack<T, V>{};
  }
  if (tile.position > 0) return;
  if (const float* tail = in.packing.slot_in(in.tail_in, tile.sequence, in.tail_size())) {
#pragma unroll
    for (int i = 0; i < kTailRows; ++i) {
      for (int v = 0; v < V; ++v) x[i].set(v, tail[i * in.channels + channel + v]);
    }
  }
}

template <class T, int V>
__global__ void __launch_bounds__(kWarp* kBlockTiles) conv_forward(ConvForward op) {
  const ConvInputs& in = op.in;
  const int channel = first_channel<V>();
  if (channel >= in.channels || warp_index() >= in.packing.tiles) return;
  const Tile tile = in.packing.tile(warp_index());
  const int rows = tile.rows();
  Pack<T, V> x[kTailRows + kTile];
  load_window(in, tile, channel, x);
  const Filter<V> filter(in, channel);

  const Strided<T> to(op.u, tile.row, channel);
#pragma unroll
  for (int t = 0; t < kTile; ++t) {
    Pack<T, V> u;
    for (int v = 0; v < V; ++v) u.set(v, silu(filter.apply(x + t, v)));
    if (t < rows) store_pack(to + t, u);
  }

  float* tail = in.packing.slot_out(op.tail_out, tile.sequence, in.tail_size());
  if (tail == nullptr || tile.rest > kTile) return;
#pragma unroll
  for (int i = 1; i < kTailRows + kTile; ++i) {
    if (i < rows || i >= rows + kTailRows) continue;
    for (int v = 0; v < V; ++v) tail[(i - rows) * in.channels + channel + v] = x[i][v];
  }
}

template <class T, int V>
__device__ void backward_tile(const ConvBackward& op, const Tile& tile, int channel, const Filter<V>& filter,
                              float (&d_parameters)[kParameterRows][V]) {
  const ConvInputs& in = op.in;
  // An input reaches the three positions after it, so the tile looks that far ahead.
  constexpr int kReach = kTile + kTailRows;
  const int rest = nearby_rest(tile);
  Pack<T, V> x[kTailRows + kReach];
  Pack<T, V> d_u[kReach];
  const Strided<const T> from(op.d_u, tile.row, channel);
#pragma unroll
  for (int t = 0; t < kReach; ++t) d_u[t] = t < rest ? load_pack<V>(from + t) : Pack<T, V>{};
  load_window(in, tile, channel, x);

  const float* d_tail_out = in.packing.slot_out(op.d_tail_out, tile.sequence, in.tail_size());
  float* d_tail_in = tile.position == 0 ? in.packing.slot_in(op.d_tail_in, tile.sequence, in.tail_size()) : nullptr;
  const Strided<T> to(op.d_x, tile.row - kTailRows, channel);
  float d_x[kTailRows + kReach][V] = {};
#pragma unroll
  for (int t = 0; t < kReach; ++t) {
    for (int v = 0; v < V; ++v) {
      const float d_sum = d_u[t][v] * silu_slope(filter.apply(x + t, v));
#pragma unroll
      for (int k = 0; k < kTaps; ++k) {
        d_x[t + k][v] += d_sum * filter.parameters[k][v];
        if (t < kTile) d_parameters[k][v] += d_sum * x[t + k][v];
      }
      if (t < kTile) d_parameters[kTaps][v] += d_sum;
    }

    // Nothing later reaches d_x[t], which belongs to position t - 3.
    if (t - kTailRows >= rest) continue;
    if (d_tail_out != nullptr && t >= rest) {
      for (int v = 0; v < V; ++v) d_x[t][v] += d_tail_out[(t - rest) * in.channels + channel + v];
    }
    if (t >= kTailRows) {
      Pack<T, V> done;
      for (int v = 0; v < V; ++v) done.set(v, d_x[t][v]);
      store_pack(to + t, done);
    } else if (d_tail_in != nullptr) {
      for (int v = 0; v < V; ++v) d_tail_in[t * in.channels + channel + v] = d_x[t][v];
    }
  }
}

template <class T, int V>
__global__ void __launch_bounds__(kWarp* kBlockTiles) conv_backward(ConvBackward op, float* partials) {
  const ConvInputs& in = op.in;
  const int channel = first_channel<V>();
  if (channel >= in.channels) return;
  const Filter<V> filter(in, channel);
  float d_parameters[kParameterRows][V] = {};
  for (int64_t index = warp_index(); index < in.packing.tiles; index += int64_t{gridDim.x} * kBlockTiles) {
    backward_tile<T, V>(op, in.packing.tile(index), channel, filter, d_parameters);
  }
#pragma unroll
  for (int k = 0; k < kParameterRows; ++k) {
    for (int v = 0; v < V; ++v) {
      partials[(warp_index() * kParameterRows + k) * in.channels + channel + v] = d_parameters[k][v];
    }
  }
}

template <class T, int V, class... Arrays>
bool fits_packs(int channels, const Arrays&... arrays) {
  return channels % V == 0 && ((arrays.stride % V == 0 && aligned(arrays.data, V * sizeof(T))) && ...);
}

}  // namespace

void run(const ConvForward& op, const Launch& launch) {
  with_element(op.in.precision, [&]<class T>(T) {
    constexpr int kWide = 8 / sizeof(T);
    const bool wide = fits_packs<T, kWide>(op.in.channels, op.in.x, op.u);
    const dim3 grid(blocks_for(op.in.packing.tiles, kBlockTiles),
                    blocks_for(op.in.channels, wide ? kWarp * kWide : kWarp));
    start(wide ? conv_forward<T, kWide> : conv_forward<T, 1>, grid, dim3(kWarp, kBlockTiles), 0, launch, op);
  });
}

void run(const ConvBackward& op, const Launch& launch) {
  const int64_t blocks = std::min(kMostBackwardBlocks, ceil_div(op.in.packing.tiles, kBlockTiles));
  const int64_t parameters = int64_t{kParameterRows} * op.in.channels;
  float* partials = launch.scratch(blocks * kBlockTiles * parameters);
  with_element(op.in.precision, [&]<class T>(T) {
    constexpr int kWide = 2;
    const bool wide = fits_packs<T, kWide>(op.in.channels, op.in.x, op.d_u, op.d_x);
    const dim3 grid(blocks, blocks_for(op.in.channels, wide ? kWarp * kWide : kWarp));
    start(wide ? conv_backward<T, kWide> : conv_backward<T, 1>, grid, dim3(kWarp, kBlockTiles), 0, launch, op,
          partials);
  });
  sum_rows(partials, blocks * kBlockTiles, parameters, op.d_parameters, launch);
}

}  // namespace dnamamba::kernels::cuda
