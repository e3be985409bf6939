#include "reference/matrix_state.hpp"

#include <cmath>

namespace dnamamba::reference {
namespace {

// (h·x[row])[p]
double read(const Matrix& h, int64_t p, const Matrix& x, int64_t row) {
  double sum = 0;
  for (int64_t n = 0; n < h.columns; ++n) sum += h(p, n) * x(row, n);
  return sum;
}

// h[p] += amount·k[row]
void write(Matrix& h, int64_t p, double amount, const Matrix& k, int64_t row) {
  for (int64_t n = 0; n < h.columns; ++n) h(p, n) += amount * k(row, n);
}

void decay(Matrix& h, double log_decay) {
  for (double& value : h.values) value *= std::exp(log_decay);
}

}  // namespace

HeadOutputs ssd(const HeadInputs& in) {
  const int64_t rank = in.v.rows / in.log_decay.rows;
  Matrix y = zeros_like(in.v), h = in.state;
  for (int64_t t = 0; t < in.log_decay.rows; ++t) {
    decay(h, in.log_decay(t, 0));
    for (int64_t p = 0; p < h.rows; ++p) {
      for (int64_t row = t * rank; row < (t + 1) * rank; ++row) write(h, p, in.v(row, p), in.k, row);
      for (int64_t row = t * rank; row < (t + 1) * rank; ++row) y(row, p) = read(h, p, in.q, row);
    }
  }
  return {y, h};
}

HeadOutputs delta_rule(const HeadInputs& in, const Matrix& beta) {
  Matrix y = zeros_like(in.v), h = in.state;
  for (int64_t t = 0; t < in.log_decay.rows; ++t) {
    decay(h, in.log_decay(t, 0));
    for (int64_t p = 0; p < h.rows; ++p) {
      write(h, p, beta(t, 0) * (in.v(t, p) - read(h, p, in.k, t)), in.k, t);
      y(t, p) = read(h, p, in.q, t);
    }
  }
  return {y, h};
}

}  // namespace dnamamba::reference
