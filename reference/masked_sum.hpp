#pragma once

#include "reference/matrix.hpp"

namespace dnamamba::reference {

// The sum of the rows of x whose mask [L, 1] is not zero.
inline Matrix masked_sum(const Matrix& x, const Matrix& mask) {
  Matrix sum(1, x.columns);
  for (int64_t t = 0; t < x.rows; ++t) {
    if (mask(t, 0) == 0) continue;
    for (int64_t j = 0; j < x.columns; ++j) sum(0, j) += x(t, j);
  }
  return sum;
}

}  // namespace dnamamba::reference
