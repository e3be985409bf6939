// Element types, activations and launch plumbing shared by the CUDA kernels.
#pragma once

#include <cuda_bf16.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <numbers>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "kernels/device/cuda_status.hpp"
#include "kernels/device/shared_memory_limit.hpp"
#include "kernels/types.hpp"

namespace dnamamba::kernels::cuda {

using bf16 = __nv_bfloat16;

inline constexpr int kWarp = 32;
inline constexpr unsigned kAllLanes = 0xffffffffU;
inline constexpr float kLog2E = std::numbers::log2e_v<float>;
inline constexpr float kLn2 = std::numbers::ln2_v<float>;

inline int device_attribute(cudaDeviceAttr which) {
  int device = 0, value = 0;
  check(cudaGetDevice(&device));
  check(cudaDeviceGetAttribute(&value, which, device));
  return value;
}

// The most shared memory that a thread block may take.
inline int64_t most_shared_bytes() {
  return std::min<int64_t>(device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin), shared_memory_limit);
}

struct Grid {
  dim3 blocks, threads;
  int64_t shared_bytes = 0;
  // Programmatic dependent launch: on Hopper the kernel starts while the one before runs, and must wait for it itself.
  bool starts_early = false;
};

// A kernel's limit of shared memory holds for the whole process, so no other thread may lower it before the launch.
inline std::mutex shared_memory_mutex;

template <class... Parameters, class... Arguments>
void start(void (*kernel)(Parameters...), Grid grid, const Launch& launch, const Arguments&... arguments) {
  constexpr int kSharedWithoutAsking = 48 * 1024, kHopper = 90;
  if (grid.shared_bytes > shared_memory_limit) throw std::logic_error("a kernel takes too much shared memory");
  std::unique_lock lock(shared_memory_mutex, std::defer_lock);
  if (grid.shared_bytes > kSharedWithoutAsking) {
    lock.lock();
    check(
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(grid.shared_bytes)));
  }
  cudaFuncAttributes built{};
  if (grid.starts_early) check(cudaFuncGetAttributes(&built, kernel));
  cudaLaunchAttribute early{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{grid.blocks,
                                  grid.threads,
                                  static_cast<size_t>(grid.shared_bytes),
                                  static_cast<cudaStream_t>(launch.stream),
                                  &early,
                                  built.ptxVersion >= kHopper ? 1U : 0U};
  check(cudaLaunchKernelEx(&config, kernel, arguments...));
}

template <class... Parameters, class... Arguments>
void start(void (*kernel)(Parameters...), dim3 blocks, dim3 threads, int64_t shared_floats, const Launch& launch,
           const Arguments&... arguments) {
  start(kernel, Grid{blocks, threads, shared_floats * int64_t{sizeof(float)}}, launch, arguments...);
}

inline unsigned blocks_for(int64_t items, int64_t per_block) {
  return static_cast<unsigned>(ceil_div(items, per_block));
}

// Calls `body` with a value of the element type.
template <class Body>
void with_element(Precision precision, const Body& body) {
  if (precision == Precision::bf16) {
    body(bf16{});
  } else {
    body(float{});
  }
}

inline bool aligned(const void* pointer, size_t bytes) { return reinterpret_cast<uintptr_t>(pointer) % bytes == 0; }

__device__ inline float add_lane(float value, int distance) {
  return value + __shfl_xor_sync(kAllLanes, value, distance);
}

__device__ inline float warp_sum(float value) {
#pragma unroll
  for (int distance = kWarp / 2; distance > 0; distance /= 2) value = add_lane(value, distance);
  return value;
}

__device__ inline uint32_t bf16_pair(float low, float high) {
  uint32_t bits = 0;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
  return bits;
}

// V adjacent elements that move as one access.
template <class T, int V>
struct alignas(sizeof(T) * V) Pack {
  T values[V];

  __device__ float operator[](int i) const { return static_cast<float>(values[i]); }
  __device__ void set(int i, float value) { values[i] = static_cast<T>(value); }
};

// Pairs of bf16 stay in whole registers. The compiler would split them as soon as they are loaded.
template <int V>
  requires(V % 2 == 0)
struct alignas(2 * V) Pack<bf16, V> {
  uint32_t pairs[V / 2] = {};

  __device__ float operator[](int i) const {
    return __uint_as_float(i % 2 == 0 ? pairs[i / 2] << 16 : pairs[i / 2] & 0xffff0000U);
  }
  __device__ void set(int i, float value) {
    pairs[i / 2] = __byte_perm(pairs[i / 2], bf16_pair(value, 0), i % 2 == 0 ? 0x3254 : 0x5410);
  }
};

template <class T, int V>
__device__ Pack<T, V> packed(const float (&values)[V]) {
  Pack<T, V> pack;
  if constexpr (std::is_same_v<T, bf16> && V % 2 == 0) {
    for (int i = 0; i < V / 2; ++i) pack.pairs[i] = bf16_pair(values[2 * i], values[2 * i + 1]);
  } else {
    for (int i = 0; i < V; ++i) pack.set(i, values[i]);
  }
  return pack;
}

template <int V, class T>
__device__ Pack<T, V> load_pack(const T* from) {
  return *reinterpret_cast<const Pack<T, V>*>(from);
}

template <class T, int V>
__device__ void store_pack(T* to, const Pack<T, V>& pack) {
  *reinterpret_cast<Pack<T, V>*>(to) = pack;
}

template <class T>
__device__ T* element(const Rows& rows, int64_t row, int column) {
  return static_cast<T*>(rows.data) + row * rows.stride + column;
}

// A few consecutive rows of one column. Each address takes one instruction, where the compiler's own
// 64-bit arithmetic takes four.
template <class T>
struct Strided {
  T* first;
  int stride;

  __device__ Strided(T* first_element, int row_stride) : first(first_element), stride(row_stride) {}
  __device__ Strided(const Rows& rows, int64_t row, int column)
      : Strided(element<T>(rows, row, column), static_cast<int>(rows.stride)) {}

  __device__ T* operator+(int row) const { return advanced(stride, row * int{sizeof(T)}); }
  // For a row that is not a constant.
  __device__ T* at_any_row(int row) const { return advanced(row, stride * int{sizeof(T)}); }
  __device__ T& operator[](int row) const { return *(*this + row); }

 private:
  __device__ T* advanced(int times, int bytes) const {
    T* address = nullptr;
    asm("mad.wide.s32 %0, %1, %2, %3;" : "=l"(address) : "r"(times), "r"(bytes), "l"(first));
    __builtin_assume(__isGlobal(address));
    return address;
  }
};

__device__ inline float fast_exp2(float x) {
  float result = 0;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}

__device__ inline float fast_log2(float x) {
  float result = 0;
  asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}

__device__ inline float fast_inverse(float x) {
  float result = 0;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}

__device__ inline float fast_inverse_root(float x) {
  float result = 0;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}

// Good to 11 bits, so only for what is rounded to bf16 anyway.
__device__ inline float fast_tanh(float x) {
  float result = 0;
  asm("tanh.approx.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}

__device__ inline float sigmoid(float x) { return fast_inverse(1 + fast_exp2(-kLog2E * x)); }

__device__ inline float silu(float x) { return x * sigmoid(x); }

__device__ inline float silu_gradient(float x) {
  const float s = sigmoid(x);
  return s * (1 + x * (1 - s));
}

// Below this, 1 + x has lost too many of x's digits, and a series takes over.
inline constexpr float kSeriesBelow = 0.03F;

__device__ inline float softplus(float x) {
  const float e = fast_exp2(kLog2E * x);
  const float series = e * (1 + e * (-0.5F + e * (1.F / 3 - 0.25F * e)));
  const float logarithm = kLn2 * fast_log2(1 + e);
  const float below_twenty = e < kSeriesBelow ? series : logarithm;
  return x > 20 ? x : below_twenty;
}

// The gradient of softplus where its value is y: 1 - exp(-y).
__device__ inline float softplus_gradient_at_value(float y) {
  const float series = y * (1 + y * (-0.5F + y * (1.F / 6 - y * (1.F / 24))));
  const float direct = 1 - fast_exp2(-kLog2E * y);
  return y < kSeriesBelow ? series : direct;
}

}  // namespace dnamamba::kernels::cuda
