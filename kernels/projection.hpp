// A block's two big GEMMs in bf16, each fused with the passes beside it:
//
//   in   (x, rest) = rms(residual)·weightᵀ,  u = the convolution of x
//   out  residual += y·weightᵀ,  or rms(y)·weightᵀ
//
// Only a GPU has these. Elsewhere, and for other sizes, models/ops/projection.cpp takes the passes one by one. Sizes
// are multiples of 16 and arrays are dense. The weights are fp32, and are rounded at each call. Sums are fp32. The
// residual is added to, and every other output is overwritten.
#pragma once

#include "kernels/causal_conv.hpp"

namespace dnamamba::kernels {

// A warp holds its rows of the residual in registers, and in one backward pass their sums.
inline constexpr int kMostFusedWidth = 512, kMostSummedWidth = 256;
// Up to this width the backward pass recomputes x, so the forward pass need not keep it.
inline constexpr int kMostRecomputedWidth = 128;
inline constexpr int kMostGradientCopies = 4;
// The convolution's state stays in shared memory.
inline constexpr int kMostFusedConvChannels = 2048;

struct FusedInProjection {
  ConvForward conv;                 // of E channels, which may be 0; its x is written, unless it is null
  int width = 0, rest_columns = 0;  // D, F
  const float* residual = nullptr;  // [rows, D]
  const float* weight = nullptr;    // [E + F, D]
  Rows rest;
  // For a backward pass, or else null.
  void* normed = nullptr;  // [rows, D]
  float* scale = nullptr;  // [rows]
};

// From the gradient of u to those of x, the convolution and x's rows of the weight.
struct FusedConvBackward {
  ConvBackward conv;  // its x is not read
  int width = 0;
  const void* normed = nullptr;
  const float* weight = nullptr;
  float* d_weight = nullptr;  // [E, D]
  // The last channels of d_u may come here instead, in copies that add up to it: [rows, channels / 64, copies, 64].
  int copied_channels = 0, copies = 1;
  Rows d_copies;
};

// From the gradient of (x, rest) through the GEMM and the norm.
struct FusedInBackward {
  int64_t rows = 0;
  int width = 0, projected = 0;       // D, E + F
  const void* d_projected = nullptr;  // [rows, E + F]
  const float* weight = nullptr;
  const void* normed = nullptr;
  const float* scale = nullptr;
  const float* d_bypass = nullptr;  // [rows, D]: the gradient of the residual after the block
  float* d_residual = nullptr;      // [rows, D]: that of the residual before it
};

struct OutInputs {
  int64_t rows = 0;
  int channels = 0, width = 0;    // E, D
  const void* y = nullptr;        // [rows, E]
  const float* weight = nullptr;  // [D, E]
  float* scale = nullptr;         // [rows]: the norm's, which the forward pass writes; null without a norm
};

struct FusedOutProjection {
  OutInputs in;
  float epsilon = 0;
  float* residual = nullptr;  // [rows, D]
};

struct FusedOutBackward {
  OutInputs in;
  const float* d_residual = nullptr;
  void* d_product = nullptr;  // [rows, D]: the gradient of y·weightᵀ, for the weight's
  void* d_y = nullptr;
};

namespace cuda {
void run(const FusedInProjection& op, const Launch& launch);
void run(const FusedConvBackward& op, const Launch& launch);
void run(const FusedInBackward& op, const Launch& launch);
void run(const FusedOutProjection& op, const Launch& launch);
void run(const FusedOutBackward& op, const Launch& launch);
}  // namespace cuda

}  // namespace dnamamba::kernels
