// What all kernels share. Each operation is a plain struct, run by `cpu::run` or `cuda::run`.
#pragma once

#include <cstdint>
#include <functional>

#ifdef __CUDACC__
#define DNAMAMBA_SHARED __host__ __device__
#else
#define DNAMAMBA_SHARED
#endif

namespace dnamamba::kernels {

// How activations are stored, and what a GEMM's two sides are rounded to. Parameters and states are always fp32.
// int16 is only for a CPU's GEMMs, and nothing is stored in it.
enum class Precision : uint8_t { fp32, bf16, int16 };

// Time-major activations: one row per position, its columns adjacent. The stride counts elements.
struct Rows {
  void* data = nullptr;
  int64_t stride = 0;
};

DNAMAMBA_SHARED constexpr int64_t ceil_div(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }

struct Launch {
  void* stream = nullptr;  // a cudaStream_t; unused on the CPU
  // Gives that many uninitialised floats on the device, valid until the operation has run.
  std::function<float*(int64_t)> scratch;
};

}  // namespace dnamamba::kernels
