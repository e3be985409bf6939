#pragma once

#include <cstdint>
#include <vector>

namespace dnamamba::reference {

struct Matrix {
  int64_t rows = 0;
  int64_t columns = 0;
  std::vector<double> values;

  Matrix() = default;
  Matrix(int64_t row_count, int64_t column_count)
      : rows(row_count), columns(column_count), values(row_count * column_count) {}

  double& operator()(int64_t row, int64_t column) { return values[row * columns + column]; }
  double operator()(int64_t row, int64_t column) const { return values[row * columns + column]; }
};

inline Matrix zeros_like(const Matrix& other) { return {other.rows, other.columns}; }

}  // namespace dnamamba::reference
