#include "reference/causal_conv.hpp"

#include "reference/activations.hpp"

namespace dnamamba::reference {
namespace {

// Row i of the convolution state followed by x.
template <class Inputs>
decltype(auto) extended(Inputs& in, int64_t i, int64_t e) {
  return i < in.conv_state.rows ? in.conv_state(i, e) : in.x(i - in.conv_state.rows, e);
}

double convolve(const ConvInputs& in, int64_t t, int64_t e) {
  double sum = in.bias(0, e);
  for (int64_t k = 0; k < in.weight.rows; ++k) sum += in.weight(k, e) * extended(in, t + k, e);
  return sum;
}

}  // namespace

ConvOutputs causal_conv(const ConvInputs& in) {
  ConvOutputs out{zeros_like(in.x), zeros_like(in.conv_state)};
  for (int64_t e = 0; e < in.x.columns; ++e) {
    for (int64_t t = 0; t < in.x.rows; ++t) out.u(t, e) = silu(convolve(in, t, e));
    for (int64_t k = 0; k < in.conv_state.rows; ++k) out.conv_state(k, e) = extended(in, in.x.rows + k, e);
  }
  return out;
}

ConvInputs causal_conv_gradients(const ConvInputs& in, const ConvOutputs& d_out) {
  ConvInputs grad{zeros_like(in.x), zeros_like(in.weight), zeros_like(in.bias), zeros_like(in.conv_state)};
  for (int64_t e = 0; e < in.x.columns; ++e) {
    for (int64_t t = 0; t < in.x.rows; ++t) {
      const double d_sum = d_out.u(t, e) * silu_gradient(convolve(in, t, e));
      grad.bias(0, e) += d_sum;
      for (int64_t k = 0; k < in.weight.rows; ++k) {
        grad.weight(k, e) += d_sum * extended(in, t + k, e);
        extended(grad, t + k, e) += d_sum * in.weight(k, e);
      }
    }
    for (int64_t k = 0; k < in.conv_state.rows; ++k) extended(grad, in.x.rows + k, e) += d_out.conv_state(k, e);
  }
  return grad;
}

}  // namespace dnamamba::reference
