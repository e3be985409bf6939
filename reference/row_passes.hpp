#pragma once

#include <cmath>

#include "reference/activations.hpp"
#include "reference/matrix.hpp"

namespace dnamamba::reference {

// One sequence's rows in reverse order, and perhaps its columns too.
inline Matrix mirrored(const Matrix& x, bool reverses_columns) {
  Matrix out = zeros_like(x);
  for (int64_t t = 0; t < x.rows; ++t) {
    for (int64_t j = 0; j < x.columns; ++j) out(t, j) = x(x.rows - 1 - t, reverses_columns ? x.columns - 1 - j : j);
  }
  return out;
}

inline Matrix log_softmax(Matrix x) {
  for (int64_t t = 0; t < x.rows; ++t) {
    double total = 0;
    for (int64_t j = 0; j < x.columns; ++j) total += std::exp(x(t, j));
    for (int64_t j = 0; j < x.columns; ++j) x(t, j) -= std::log(total);
  }
  return x;
}

// Each row of x is its values and then its gates.
inline Matrix swiglu(const Matrix& x) {
  Matrix y(x.rows, x.columns / 2);
  for (int64_t t = 0; t < y.rows; ++t) {
    for (int64_t j = 0; j < y.columns; ++j) y(t, j) = x(t, j) * silu(x(t, y.columns + j));
  }
  return y;
}

}  // namespace dnamamba::reference
