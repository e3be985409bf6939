#include "reference/selective_scan.hpp"

#include "reference/activations.hpp"

namespace dnamamba::reference {
namespace {

double raw_step(const ScanInputs& in, int64_t t, int64_t e) {
  double raw = in.dt_bias(0, e);
  for (int64_t j = 0; j < in.r.columns; ++j) raw += in.r(t, j) * in.dt_weight(j, e);
  return raw;
}

// Row t is channel e's state before position t; row L is its final state.
Matrix state_history(const ScanInputs& in, int64_t e) {
  Matrix h(in.u.rows + 1, in.a.rows);
  for (int64_t n = 0; n < h.columns; ++n) h(0, n) = in.state(n, e);
  for (int64_t t = 0; t < in.u.rows; ++t) {
    const double delta = softplus(raw_step(in, t, e));
    for (int64_t n = 0; n < h.columns; ++n) {
      h(t + 1, n) = std::exp(delta * in.a(n, e)) * h(t, n) + delta * in.b(t, n) * in.u(t, e);
    }
  }
  return h;
}

double ungated_output(const ScanInputs& in, const Matrix& h, int64_t t, int64_t e) {
  double y = in.d(0, e) * in.u(t, e);
  for (int64_t n = 0; n < h.columns; ++n) y += in.c(t, n) * h(t + 1, n);
  return y;
}

}  // namespace

ScanOutputs selective_scan(const ScanInputs& in) {
  ScanOutputs out{zeros_like(in.u), zeros_like(in.state)};
  for (int64_t e = 0; e < in.u.columns; ++e) {
    const Matrix h = state_history(in, e);
    for (int64_t t = 0; t < in.u.rows; ++t) out.y(t, e) = ungated_output(in, h, t, e) * silu(in.z(t, e));
    for (int64_t n = 0; n < h.columns; ++n) out.state(n, e) = h(in.u.rows, n);
  }
  return out;
}

ScanInputs selective_scan_gradients(const ScanInputs& in, const ScanOutputs& d_out) {
  ScanInputs grad{
      zeros_like(in.u),         zeros_like(in.z),       zeros_like(in.r), zeros_like(in.b), zeros_like(in.c),
      zeros_like(in.dt_weight), zeros_like(in.dt_bias), zeros_like(in.a), zeros_like(in.d), d_out.state};
  for (int64_t e = 0; e < in.u.columns; ++e) {
    const Matrix h = state_history(in, e);
    for (int64_t t = in.u.rows - 1; t >= 0; --t) {
      const double raw = raw_step(in, t, e);
      const double delta = softplus(raw);
      const double d_y = d_out.y(t, e) * silu(in.z(t, e));
      grad.z(t, e) = d_out.y(t, e) * ungated_output(in, h, t, e) * silu_gradient(in.z(t, e));
      grad.d(0, e) += d_y * in.u(t, e);
      grad.u(t, e) = d_y * in.d(0, e);

      double d_delta = 0;
      for (int64_t n = 0; n < h.columns; ++n) {
        const double decay = std::exp(delta * in.a(n, e));
        const double d_h = grad.state(n, e) + d_y * in.c(t, n);
        grad.c(t, n) += d_y * h(t + 1, n);
        grad.b(t, n) += d_h * delta * in.u(t, e);
        grad.u(t, e) += d_h * delta * in.b(t, n);
        grad.a(n, e) += d_h * h(t, n) * decay * delta;
        d_delta += d_h * (h(t, n) * decay * in.a(n, e) + in.b(t, n) * in.u(t, e));
        grad.state(n, e) = d_h * decay;
      }

      const double d_raw = d_delta * sigmoid(raw);
      grad.dt_bias(0, e) += d_raw;
      for (int64_t j = 0; j < in.r.columns; ++j) {
        grad.r(t, j) += d_raw * in.dt_weight(j, e);
        grad.dt_weight(j, e) += d_raw * in.r(t, j);
      }
    }
  }
  return grad;
}

}  // namespace dnamamba::reference
