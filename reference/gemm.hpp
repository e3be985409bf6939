#pragma once

#include "reference/matrix.hpp"

namespace dnamamba::reference {

// x·weightᵀ
inline Matrix gemm(const Matrix& x, const Matrix& weight) {
  Matrix out(x.rows, weight.rows);
  for (int64_t t = 0; t < x.rows; ++t) {
    for (int64_t i = 0; i < weight.rows; ++i) {
      for (int64_t j = 0; j < x.columns; ++j) out(t, i) += x(t, j) * weight(i, j);
    }
  }
  return out;
}

}  // namespace dnamamba::reference
