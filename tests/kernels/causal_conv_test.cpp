#include "reference/causal_conv.hpp"

#include "models/autograd/operations_backward.hpp"
#include "tests/kernels/cases.hpp"

namespace dnamamba::test {
namespace {

Expected oracle(const Case& test, const models::Conv& conv, const at::Tensor& d_u, const at::Tensor& d_conv_state) {
  Expected expected;
  int64_t row = 0;
  for (const auto& [length, in, out] : test.sequences()) {
    const reference::ConvInputs inputs{
        to_matrix(conv.x.row_range(row, length)), to_matrix(conv.parameters.row_range(0, 4)),
        to_matrix(conv.parameters.row_range(4, 1)), slot(as_tensor(conv.conv_state_in), in, 3, test.channels)};
    const auto outputs = reference::causal_conv(inputs);
    const auto grad = reference::causal_conv_gradients(
        inputs, {to_matrix(d_u.narrow(0, row, length)), slot(d_conv_state, out, 3, test.channels)});
    expected.stack("u", outputs.u);
    expected.stack("d_x", grad.x);
    expected.add("d_weight", grad.weight);
    expected.add("d_bias", grad.bias);
    if (out != kernels::kNoState) expected.stack("conv_state", outputs.conv_state);
    if (in != kernels::kNoState) expected.stack("d_conv_state", grad.conv_state);
    row += length;
  }
  return expected;
}

using CausalConv = OnBackend;

TEST_P(CausalConv, MatchesTheReference) {
  std::vector<Case> all = cases();
  all.push_back({.name = "more sub-chunks than warps", .lengths = {70000}, .channels = 2});
  for (const Case& test : all) {
    SCOPED_TRACE(test.name);
    const models::Layout layout = test.layout(GetParam());
    const auto input = [&] {
      return Guarded::copy_of(activations(layout.packing().rows, test.channels), test.margin).view;
    };
    const models::Conv conv{as_array(input()), as_array(random({5, test.channels})),
                            as_array(random({layout.slots_in(), 3, test.channels}))};
    const at::Tensor d_u = input();
    const at::Tensor d_conv_state =
        layout.slots_out() > 0 ? random({layout.slots_out(), 3, test.channels}) : at::Tensor();
    const Expected expected = oracle(test, conv, d_u, d_conv_state);

    const Guarded u(d_u, test.margin), d_x(d_u, test.margin);
    expected.check("conv_state", conv.forward(layout, as_array(u.view)), 1e-12);
    const auto grad = backward(conv, layout, d_u, d_conv_state, d_x.view);
    u.expect_intact();
    d_x.expect_intact();
    expected.check("u", u.view, tolerance(GetParam()));
    expected.check("d_x", d_x.view, tolerance(GetParam()));
    expected.check("d_weight", grad.parameters.slice(0, 0, 4), 2e-5);
    expected.check("d_bias", grad.parameters[4], 2e-5);
    expected.check("d_conv_state", grad.conv_state_in, 2e-5);
  }
}

INSTANTIATE_TEST_SUITE_P(On, CausalConv, testing::ValuesIn(all_backends()), testing::PrintToStringParamName());

}  // namespace
}  // namespace dnamamba::test
