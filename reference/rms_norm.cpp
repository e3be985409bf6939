#include "reference/rms_norm.hpp"

#include <cmath>

namespace dnamamba::reference {
namespace {

double mean_product(const Matrix& left, const Matrix& right, int64_t t) {
  double sum = 0;
  for (int64_t j = 0; j < left.columns; ++j) sum += left(t, j) * right(t, j);
  return sum / static_cast<double>(left.columns);
}

}  // namespace

Matrix rms_norm(const Matrix& x, double epsilon) {
  Matrix out = zeros_like(x);
  for (int64_t t = 0; t < x.rows; ++t) {
    const double rms = std::sqrt(mean_product(x, x, t) + epsilon);
    for (int64_t j = 0; j < x.columns; ++j) out(t, j) = x(t, j) / rms;
  }
  return out;
}

Matrix rms_norm_gradient(const Matrix& x, double epsilon, const Matrix& d_out) {
  Matrix grad = zeros_like(x);
  for (int64_t t = 0; t < x.rows; ++t) {
    const double square = mean_product(x, x, t) + epsilon;
    const double along_x = mean_product(d_out, x, t) / square;
    for (int64_t j = 0; j < x.columns; ++j) grad(t, j) = (d_out(t, j) - x(t, j) * along_x) / std::sqrt(square);
  }
  return grad;
}

}  // namespace dnamamba::reference
