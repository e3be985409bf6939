// The norm of kernels/rms_norm.hpp. Half a warp takes a row, and reads it twice: the second time from L1.
#include <algorithm>

#include "kernels/device/cuda_common.cuh"
#include "kernels/rms_norm.hpp"

namespace dnamamba::kernels::cuda {
namespace {

constexpr int kRowLanes = 16;
constexpr int kBlockRows = 16;
constexpr int kWideBytes = 16;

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

template <class X, class T, int V>
__global__ void norm_forward(NormForward op) {
  const int64_t row = thread_row();
  if (row >= op.rows) return;
  float squares = 0;
  for_each_pack<V>(row, op.width, [&](int64_t at) {
    const auto x = load_pack<V>(static_cast<const X*>(op.x) + at);
    for (int v = 0; v < V; ++v) squares += x[v] * x[v];
  });
  const float scale = rsqrtf(row_sum(squares) / static_cast<float>(op.width) + op.epsilon);
  if (threadIdx.x == 0) op.scale[row] = scale;
  for_each_pack<V>(row, op.width, [&](int64_t at) {
    const auto x = load_pack<V>(static_cast<const X*>(op.x) + at);
    Pack<T, V> normed;
    for (int v = 0; v < V; ++v) normed.set(v, x[v] * scale);
    store_pack(static_cast<T*>(op.normed) + at, normed);
  });
}

template <class X, class T, int V>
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
    auto d_x = op.d_bypass != nullptr ? load_pack<V>(static_cast<const X*>(op.d_bypass) + at) : Pack<X, V>{};
    for (int v = 0; v < V; ++v) d_x.set(v, d_x[v] + scale * (d_normed[v] - normed[v] * along_x));
    store_pack(static_cast<X*>(op.d_x) + at, d_x);
  });
}

// Calls body.operator()<X, T, V>: x's type, the normed type, and how many values move at once.
template <class Operation, class Body>
void with_types(const Operation& op, std::initializer_list<const void*> arrays, const Body& body) {
  const auto with_width = [&]<class X, class T>(X, T) {
    constexpr int kWide = kWideBytes / sizeof(X);
    if (op.width % kWide == 0 &&
        std::ranges::all_of(arrays, [](const void* array) { return aligned(array, kWideBytes); })) {
      body.template operator()<X, T, kWide>();
    } else {
      body.template operator()<X, T, 1>();
    }
  };
  if (op.x_precision == Precision::bf16) {
    with_width(bf16{}, bf16{});
  } else {
    with_element(op.precision, [&](auto normed) { with_width(float{}, normed); });
  }
}

}  // namespace

void run(const NormForward& op, const Launch& launch) {
  with_types(op, {op.x, op.normed}, [&]<class X, class T, int V>() {
    start(norm_forward<X, T, V>, blocks_for(op.rows, kBlockRows), dim3(kRowLanes, kBlockRows), 0, launch, op);
  });
}

void run(const NormBackward& op, const Launch& launch) {
  with_types(op, {op.normed, op.d_normed, op.d_bypass, op.d_x}, [&]<class X, class T, int V>() {
    start(norm_backward<X, T, V>, blocks_for(op.rows, kBlockRows), dim3(kRowLanes, kBlockRows), 0, launch, op);
  });
}

}  // namespace dnamamba::kernels::cuda
