// Inference's GEMM, against a weight that is packed once:
//
//   out = x·weightᵀ,  or out += x·weightᵀ
//
// Sums are fp32 or exact, and have a fixed order, and a row's result does not depend on the other rows.
#pragma once

#include "kernels/types.hpp"

namespace dnamamba::kernels {

struct GemmShape {
  Precision precision = Precision::fp32;  // what both sides are rounded to
  int size_k = 0, columns = 0;            // K, N
};

struct PackWeight {
  GemmShape shape;
  const float* weight = nullptr;  // [N, K], dense
  void* packed = nullptr;         // packed_bytes() of them, aligned to 64
};

struct PackedWeight {
  GemmShape shape;
  const void* data = nullptr;
};

struct Gemm {
  GemmShape shape;
  int64_t rows = 0;
  Rows x;  // [rows, K]: fp32 on a CPU, and of that precision on a GPU
  const void* packed = nullptr;
  Precision out_precision = Precision::fp32;  // fp32, or that of x
  Rows out;                                   // [rows, N]
  bool adds = false;                          // then out must be fp32
};

namespace cpu {
int64_t packed_bytes(const GemmShape& shape);
void run(const PackWeight& op, const Launch& launch);
void run(const Gemm& op, const Launch& launch);
}  // namespace cpu

namespace cuda {
int64_t packed_bytes(const GemmShape& shape);
void run(const PackWeight& op, const Launch& launch);
void run(const Gemm& op, const Launch& launch);
}  // namespace cuda

}  // namespace dnamamba::kernels
