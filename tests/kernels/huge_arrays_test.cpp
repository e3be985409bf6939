// Arrays of more than 2^31 elements, which need 64-bit offsets and a large GPU.
//
// Inputs repeat with a short period, and memories are short, so the reference need only run a few periods
// to give the last one: the one past the 32-bit range.
#include <ATen/TensorOperators.h>

#include "reference/causal_conv.hpp"
#include "reference/gemm.hpp"
#include "reference/rms_norm.hpp"
#include "tests/kernels/scan_oracle.hpp"
#include "tests/support/models.hpp"

namespace dnamamba::test {
namespace {

constexpr int64_t kChannels = 256, kPeriod = 1001, kPeriods = 8400, kRows = kPeriod * kPeriods;
static_assert((kRows - kPeriod) * kChannels > int64_t{1} << 31U);

class HugeArrays : public OnBackend {
 protected:
  void SetUp() override {
    OnBackend::SetUp();
    if (IsSkipped()) return;
    if (GetParam().arena().available_bytes() < int64_t{64} << 30U) GTEST_SKIP() << "it needs 64 GiB of GPU memory";
  }

  static at::Tensor periodic(int64_t columns) { return activations(kPeriod, columns).repeat({kPeriods, 1}); }

  // Either one sequence for each period, or a single one, which is split.
  static models::Layout layout_of(int64_t sequences, int64_t rows = kRows) {
    return {std::vector<kernels::Sequence>(sequences, {rows / sequences}), GetParam().arena(),
            kernels::ScanLoad{.channels = kChannels, .segments = 12}};
  }

  static void expect_last_period(const at::Tensor& actual, const reference::Matrix& expected, const char* name) {
    EXPECT_LT(relative_error(actual.slice(0, -kPeriod), to_tensor(expected).slice(0, -kPeriod)), 1e-2) << name;
  }
};

TEST_P(HugeArrays, Scan) {
  const models::Scan scan =
      scan_of({periodic(kChannels), periodic(kChannels), periodic(40), random({8, kChannels}, 0.3),
               random({kChannels}, 0.3), -1 - random({16, kChannels}).abs(), random({kChannels})});
  const at::Tensor d_y = periodic(kChannels), y = d_y.new_empty(d_y.sizes()), d_z = d_y.new_empty(d_y.sizes());
  for (const int64_t sequences : {kPeriods, int64_t{1}}) {
    const int64_t length = sequences == 1 ? 2 * kPeriod : kPeriod;
    const auto inputs = reference_inputs(scan, 0, length, {16, kChannels});
    const auto expected =
        reference::selective_scan_gradients(inputs, {to_matrix(d_y.slice(0, 0, length)), {16, kChannels}});
    const models::Layout layout = layout_of(sequences);
    const auto grad =
        backward(scan, layout, scan.forward(layout, as_array(y.zero_()), true).sub_chunk_states, d_y, {}, d_z.zero_());
    expect_last_period(y, reference::selective_scan(inputs).y, "y");
    expect_last_period(grad.u, expected.u, "d_u");
    expect_last_period(d_z, expected.z, "d_z");
    expect_last_period(grad.selection.slice(1, 0, 8), expected.r, "d_r");
    expect_last_period(grad.selection.slice(1, 8, 24), expected.b, "d_b");
    expect_last_period(grad.selection.slice(1, 24), expected.c, "d_c");
    if (sequences == 1) continue;
    EXPECT_TRUE(y.slice(0, kPeriod).equal(y.slice(0, 0, -kPeriod)));
    EXPECT_LT(relative_error(grad.a / kPeriods, to_tensor(expected.a)), 1e-4);
    EXPECT_LT(relative_error(grad.dt_weight / kPeriods, to_tensor(expected.dt_weight)), 1e-2);
  }
}

TEST_P(HugeArrays, Convolution) {
  const models::Conv conv{as_array(periodic(kChannels)), as_array(random({5, kChannels}))};
  const at::Tensor d_u = periodic(kChannels), u = d_u.new_empty(d_u.sizes()), d_x = d_u.new_empty(d_u.sizes());
  const reference::ConvInputs inputs{to_matrix(conv.x.row_range(0, kPeriod)),
                                     to_matrix(conv.parameters.row_range(0, 4)),
                                     to_matrix(conv.parameters.row_range(4, 1)),
                                     {3, kChannels}};
  const auto expected = reference::causal_conv_gradients(inputs, {to_matrix(d_u.slice(0, 0, kPeriod)), {3, kChannels}});
  const models::Layout layout = layout_of(kPeriods);
  EXPECT_FALSE(conv.forward(layout, as_array(u)).defined());
  const auto grad = backward(conv, layout, d_u, {}, d_x);
  expect_last_period(u, reference::causal_conv(inputs).u, "u");
  expect_last_period(d_x, expected.x, "d_x");
  EXPECT_LT(relative_error(grad.parameters.slice(0, 0, 4) / kPeriods, to_tensor(expected.weight)), 1e-4);
}

TEST_P(HugeArrays, NormAndSum) {
  const at::Tensor x = periodic(kChannels).to(at::kFloat), d_normed = periodic(kChannels);
  const reference::Matrix period = to_matrix(x.slice(0, 0, kPeriod));
  const models::Normed normed = normalise(GetParam().arena(), as_array(x), GetParam().precision);
  expect_last_period(as_tensor(normed.values), reference::rms_norm(period, 1e-5), "normed");
  expect_last_period(backward(GetParam().arena(), normed, d_normed),
                     reference::rms_norm_gradient(period, 1e-5, to_matrix(d_normed.slice(0, 0, kPeriod))), "d_x");
  const at::Tensor sums =
      as_tensor(masked_sum(layout_of(kPeriods), as_array(x), as_array(x.new_ones({kRows}, at::kBool))));
  EXPECT_LT(relative_error(sums[-1], to_tensor(period).sum(0)), 1e-5);
}

TEST_P(HugeArrays, Gemm) {
  const at::Tensor x = periodic(kChannels), weight = random({kChannels, kChannels}), out = x.new_empty(x.sizes());
  prepared({{weight, models::Use::gemm}})[0].multiply(as_array(x), as_array(out), false);
  expect_last_period(out, reference::gemm(to_matrix(x.slice(0, 0, kPeriod)), to_matrix(weight)), "out");
}

// Here it is in_proj's output, 512 or more wide, that passes 2^31 elements, and the states that gradients start from.
TEST_P(HugeArrays, WholeModel) {
  const at::Tensor period = (random({kPeriod}).abs() * 100).to(at::kLong).remainder(4).add(7).to(at::kByte);
  const at::Tensor weights = random({kPeriod, 16});
  for (const models::Mixer& mixer : models::mixers()) {
    if (!mixer.streams || mixer.takes_mlp) continue;
    models::Config config{.layers = 1, .width = 128, .ssm = mixer.fresh_settings(128, 1024)};
    config.ssm["layer"] = mixer.layer_name;
    const auto run = [&](int64_t copies) {
      const Running model({config, models::fresh_weights(0)}, GetParam());
      models::TensorState state;
      const at::Tensor logits =
          model.logits(model.features(period.repeat({copies}), layout_of(copies, copies * kPeriod), state));
      (logits.view({copies, kPeriod, 16}) * weights).mean().backward();
      std::vector results{logits.slice(0, -kPeriod).detach().clone()};
      for (const auto& parameter : model.parameters()) results.push_back(parameter.value.grad());
      return results;
    };
    const auto expected = run(1), actual = run(kPeriods / 2);
    for (size_t i = 0; i < expected.size(); ++i)
      EXPECT_LT(relative_error(actual[i], expected[i]), 2e-2) << mixer.option_name << ", result " << i;
  }
}

INSTANTIATE_TEST_SUITE_P(On, HugeArrays, testing::Values(devices().back()), testing::PrintToStringParamName());

}  // namespace
}  // namespace dnamamba::test
