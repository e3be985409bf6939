// Half a warp per row, which it reads twice: the second time from L1.
#include "kernels/cuda/common.cuh"
#include "kernels/rms_norm.hpp"

namespace dnamamba::kernels::cuda {
namespace {

constexpr int kRowLanes = 16;
constexpr int kBlockRows = 16;
constexpr int kWide = 4;

__device__ int64_t thread_row() { return int64_t{blockIdx.x} * kBlockRows + threadIdx.y; }

__device__ float row_sum(float value) {
  const unsigned lanes = 0xffffU << (threadIdx.y % 2 * kRowLanes);
#pragma unroll
  for (int distance = kRowLanes / 2; distance > 0; distance /= 2) value += __shfl_xor_sync(lanes, value, distance);
  return value;
}

template <int V, class Body>
__device__ void for_each_pack(int64_t row, int width, const Body& body) {
#pragma unroll 2
  for (int column = static_cast<int>(threadIdx.x) * V; column < width; column += kRowLanes * V) {
    body(row * width + column);
  }
}

template <class T, int V>
__global__ void norm_forward(NormForward op) {
  const int64_t row = thread_row();
  if (row >= op.rows) return;
  float squares = 0;
  for_each_pack<V>(row, op.width, [&](int64_t at) {
    const auto x = load_pack<V>(op.x + at);
    for (int v = 0; v < V; ++v) squares += x[v] * x[v];
  });
  const float scale = rsqrtf(row_sum(squares) / static_cast<float>(op.width) + op.epsilon);
  if (threadIdx.x == 0) op.scale[row] = scale;
  for_each_pack<V>(row, op.width, [&](int64_t at) {
    const auto x = load_pack<V>(op.x + at);
    Pack<T, V> normed;
    for (int v = 0; v < V; ++v) normed.set(v, x[v] * scale);
    store_pack(static_cast<T*>(op.normed) + at, normed);
  });
}

template <class T, int V>
__global__ void norm_backward(NormBackward op) {
  const int64_t row = thread_row();
  if (row >= op.rows) return;
  const auto* all_normed = static_cast<const T*>(op.normed);
  const auto* all_d_normed = static_cast<const T*>(op.d_normed);
  const float scale = op.scale[row];
  float dot = 0;
  for_each_pack<V>(row, op.width, [&](int64_t at) {
    const auto normed = load_pack<V>(all_normed + at);
    const auto d_normed = load_pack<V>(all_d_normed + at);
    for (int v = 0; v < V; ++v) dot += normed[v] * d_normed[v];
  });
  const float along_x = row_sum(dot) / static_cast<float>(op.width);
  for_each_pack<V>(row, op.width, [&](int64_t at) {
    const auto normed = load_pack<V>(all_normed + at);
    const auto d_normed = load_pack<V>(all_d_normed + at);
    auto d_x = op.d_bypass != nullptr ? load_pack<V>(op.d_bypass + at) : Pack<float, V>{};
    for (int v = 0; v < V; ++v) d_x.set(v, d_x[v] + scale * (d_normed[v] - normed[v] * along_x));
    store_pack(op.d_x + at, d_x);
  });
}

template <class... Pointers>
bool fits_wide_packs(int width, const Pointers*... pointers) {
  return width % kWide == 0 && (aligned(pointers, kWide * sizeof(float)) && ...);
}

}  // namespace

void run(const NormForward& op, const Launch& launch) {
  with_element(op.precision, [&]<class T>(T) {
    start(fits_wide_packs(op.width, op.x, op.normed) ? norm_forward<T, kWide> : norm_forward<T, 1>,
          blocks_for(op.rows, kBlockRows), dim3(kRowLanes, kBlockRows), 0, launch, op);
  });
}

void run(const NormBackward& op, const Launch& launch) {
  const bool wide = fits_wide_packs(op.width, op.normed, op.d_normed, op.d_bypass, op.d_x);
  with_element(op.precision, [&]<class T>(T) {
    start(wide ? norm_backward<T, kWide> : norm_backward<T, 1>, blocks_for(op.rows, kBlockRows),
          dim3(kRowLanes, kBlockRows), 0, launch, op);
  });
}

}  // namespace dnamamba::kernels::cuda
