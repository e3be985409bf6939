// The oracle's own gradients, against finite differences.
#include <gtest/gtest.h>

#include <functional>
#include <numeric>

#include "io/base/random.hpp"
#include "reference/causal_conv.hpp"
#include "reference/rms_norm.hpp"
#include "reference/selective_scan.hpp"

namespace dnamamba::reference {
namespace {

class ReferenceGradients : public testing::Test {
 protected:
  Matrix random(int64_t rows, int64_t columns, double low = -1, double high = 1) {
    Matrix matrix(rows, columns);
    for (double& value : matrix.values) value = low + (high - low) * random_.uniform();
    return matrix;
  }

  static double dot(const Matrix& left, const Matrix& right) {
    return std::inner_product(left.values.begin(), left.values.end(), right.values.begin(), 0.0);
  }

  static void expect_gradients(Matrix& input, const Matrix& gradient, const std::function<double()>& loss) {
    constexpr double kStep = 1e-6;
    for (size_t i = 0; i < input.values.size(); ++i) {
      const double value = input.values[i];
      input.values[i] = value + kStep;
      const double above = loss();
      input.values[i] = value - kStep;
      EXPECT_NEAR(gradient.values[i], (above - loss()) / (2 * kStep), 1e-7);
      input.values[i] = value;
    }
  }

 private:
  io::Random random_{1};
};

TEST_F(ReferenceGradients, OfTheScan) {
  ScanInputs in{random(6, 3), random(6, 3), random(6, 2),        random(6, 4), random(6, 4),
                random(2, 3), random(1, 3), random(4, 3, -2, 0), random(1, 3), random(4, 3)};
  const ScanOutputs d_out{random(6, 3), random(4, 3)};
  const ScanInputs gradients = selective_scan_gradients(in, d_out);
  for (const auto member :
       {&ScanInputs::u, &ScanInputs::z, &ScanInputs::r, &ScanInputs::b, &ScanInputs::c, &ScanInputs::dt_weight,
        &ScanInputs::dt_bias, &ScanInputs::a, &ScanInputs::d, &ScanInputs::state}) {
    expect_gradients(in.*member, gradients.*member, [&] {
      const ScanOutputs out = selective_scan(in);
      return dot(out.y, d_out.y) + dot(out.state, d_out.state);
    });
  }
}

TEST_F(ReferenceGradients, OfTheConvolution) {
  for (const int64_t length : {1, 7}) {
    ConvInputs in{random(length, 3), random(4, 3), random(1, 3), random(3, 3)};
    const ConvOutputs d_out{random(length, 3), random(3, 3)};
    const ConvInputs gradients = causal_conv_gradients(in, d_out);
    for (const auto member : {&ConvInputs::x, &ConvInputs::weight, &ConvInputs::bias, &ConvInputs::conv_state}) {
      expect_gradients(in.*member, gradients.*member, [&] {
        const ConvOutputs out = causal_conv(in);
        return dot(out.u, d_out.u) + dot(out.conv_state, d_out.conv_state);
      });
    }
  }
}

TEST_F(ReferenceGradients, OfTheNorm) {
  Matrix x = random(3, 5);
  const Matrix d_out = random(3, 5);
  expect_gradients(x, rms_norm_gradient(x, 0.1, d_out), [&] { return dot(rms_norm(x, 0.1), d_out); });
}

}  // namespace
}  // namespace dnamamba::reference
