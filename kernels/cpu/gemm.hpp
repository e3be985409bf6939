// Matrix products in fp32, on the calling thread. libtorch's are MKL's, which leaves AVX-512 unused on AMD processors.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/device/row_buffer.hpp"

namespace dnamamba::kernels::cpu {

struct StridedMatrix {
  const float* data;
  int64_t rows, columns, row_step, column_step;
};

// A product's right side, laid out once for any number of left sides.
class PackedB {
 public:
  explicit PackedB(const StridedMatrix& right);

  // out = left·right, or with `add`, out += left·right. A row's result does not depend on the other rows.
  void multiply(const StridedMatrix& left, float* out, int64_t out_row_step, bool add) const;

 private:
  int64_t columns_;
  std::vector<GroupRow> panels_;  // [group of columns, inner]
};

}  // namespace dnamamba::kernels::cpu
