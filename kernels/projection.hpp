// A narrow block's two big GEMMs in bf16, each fused with the passes beside it:
//
//   in   (x, rest) = rms(residual)·weightᵀ,  u = the convolution of x
//   out  residual += y·weightᵀ,  or rms(y)·weightᵀ
//
// Only a GPU has these. Elsewhere, and for other sizes, models/ops/projection.cpp takes the passes one by one.
#pragma once

#include "kernels/causal_conv.hpp"

namespace dnamamba::kernels {

// A warp holds its rows of the input in registers, and makes that many columns of their product at a time.
inline constexpr int kMostFusedK = 256;
inline constexpr int kFusedColumns = 32;

constexpr bool can_fuse(int64_t size_k) { return size_k % kTile == 0 && size_k <= kMostFusedK; }

struct FusedNorm {
  bool wanted = true;
  float epsilon = 0;
  // For a backward pass, or else null.
  void* normed = nullptr;  // [rows, K]
  float* scale = nullptr;  // [rows]
};

// E is 0 or a multiple of kFusedColumns, and F a multiple of 8. All arrays are dense.
struct FusedInProjection {
  ConvInputs conv;                  // its x is written, unless it is null
  int width = 0, rest_columns = 0;  // D, F
  const float* residual = nullptr;  // [rows, D]
  FusedNorm norm;
  const void* weight = nullptr;  // [E + F, D]
  Rows u, rest;
  float* conv_state_out = nullptr;
};

// D is a multiple of kFusedColumns. All arrays are dense.
struct FusedOutProjection {
  int64_t rows = 0;
  int channels = 0, width = 0;  // E, D
  const void* y = nullptr;      // [rows, E]
  FusedNorm norm;
  const void* weight = nullptr;  // [D, E]
  float* residual = nullptr;     // [rows, D]
};

namespace cuda {
void run(const FusedInProjection& op, const Launch& launch);
void run(const FusedOutProjection& op, const Launch& launch);
}  // namespace cuda

}  // namespace dnamamba::kernels
