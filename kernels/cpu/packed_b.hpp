// GEMM in fp32, on the calling thread. Training uses it too, as libtorch's is MKL's, which leaves AVX-512 unused on AMD
// processors.
#pragma once

#include <cstdint>

#include "kernels/device/row_buffer.hpp"

namespace dnamamba::kernels::cpu {

struct StridedMatrix {
  const float* data;
  int64_t rows, columns, row_step, column_step;
};

// The right side, B, laid out once for any number of left sides. It lies in memory of the caller's.
struct PackedB {
  int64_t size_k, columns;
  const GroupRow* groups;  // [group of columns, K]

  static int64_t group_rows(int64_t size_k, int64_t columns) { return ceil_div(columns, kGroupChannels) * size_k; }
  static PackedB pack(const StridedMatrix& right, GroupRow* memory);

  // out = left·B, or with `add`, out += left·B. A row's result does not depend on the other rows.
  void multiply(const StridedMatrix& left, float* out, int64_t out_row_step, bool add) const;
};

}  // namespace dnamamba::kernels::cpu
