// Each row divided by its root mean square:
//
//   scale[t] = 1/sqrt(mean(x[t]²) + ε),  normed[t] = scale[t]·x[t]
//
// The norm's weight is left to the caller, who folds it into the GEMM that follows.
// All arrays are dense, sums are fp32, and every output is overwritten.
#pragma once

#include "kernels/types.hpp"

namespace dnamamba::kernels {

inline constexpr float kNormEpsilon = 1e-5F;

struct NormForward {
  Precision x_precision = Precision::fp32;  // fp32, or the same as the next
  Precision precision = Precision::fp32;    // of `normed`
  int64_t rows = 0;
  int width = 0;
  float epsilon = 0;
  const void* x = nullptr;
  void* normed = nullptr;
  float* scale = nullptr;
};

// d_x = d_bypass + scale·(d_normed − normed·mean(d_normed·normed))
//
// It works from the forward pass's outputs, so x need not be kept.
struct NormBackward {
  Precision x_precision = Precision::fp32;  // of `d_bypass` and `d_x`
  Precision precision = Precision::fp32;    // of `normed` and `d_normed`
  int64_t rows = 0;
  int width = 0;
  const void* normed = nullptr;
  const float* scale = nullptr;
  const void* d_normed = nullptr;
  const void* d_bypass = nullptr;  // the gradient that reaches x around the block, added to d_x; may be null
  void* d_x = nullptr;
};

namespace cpu {
void run(const NormForward& op, const Launch& launch);
void run(const NormBackward& op, const Launch& launch);
}  // namespace cpu

namespace cuda {
void run(const NormForward& op, const Launch& launch);
void run(const NormBackward& op, const Launch& launch);
}  // namespace cuda

}  // namespace dnamamba::kernels
