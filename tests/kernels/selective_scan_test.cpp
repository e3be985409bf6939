#include <ATen/TensorOperators.h>

#include <cmath>

#include "tests/kernels/cases.hpp"
#include "tests/kernels/scan_oracle.hpp"

namespace dnamamba::test {
namespace {

class SelectiveScan : public OnBackend {
 protected:
  static models::Scan random_scan(const Case& test, const models::Layout& layout, double step_bias, double decay) {
    const auto input = [&](int64_t columns) {
      return Guarded::copy_of(activations(layout.packing().rows, columns), test.margin).view;
    };
    return scan_of({input(test.channels), input(test.channels), input(test.rank + 2 * test.states),
                    random({test.rank, test.channels}, 1 / std::sqrt(test.rank)), random({test.channels}) + step_bias,
                    random({test.states, test.channels}).exp() * -decay, random({test.channels}),
                    random({layout.slots_in(), test.states, test.channels})});
  }

  static Expected oracle(const Case& test, const models::Scan& scan, const at::Tensor& d_y, const at::Tensor& d_state) {
    Expected expected;
    int64_t row = 0;
    for (const auto& [length, in, out] : test.sequences()) {
      const auto inputs =
          reference_inputs(scan, row, length, slot(as_tensor(scan.state_in), in, test.states, test.channels));
      const auto outputs = reference::selective_scan(inputs);
      const auto grad = reference::selective_scan_gradients(
          inputs, {to_matrix(d_y.narrow(0, row, length)), slot(d_state, out, test.states, test.channels)});
      expected.stack("y", outputs.y);
      expected.stack("d_u", grad.u);
      expected.stack("d_z", grad.z);
      expected.stack("d_r", grad.r);
      expected.stack("d_b", grad.b);
      expected.stack("d_c", grad.c);
      expected.add("d_dt_weight", grad.dt_weight);
      expected.add("d_dt_bias", grad.dt_bias);
      expected.add("d_a", grad.a);
      expected.add("d_d", grad.d);
      if (out != kernels::kNoState) expected.stack("state", outputs.state);
      if (in != kernels::kNoState) expected.stack("d_state", grad.state);
      row += length;
    }
    return expected;
  }

  static void check(const Case& test, double step_bias = -2, double decay = 1) {
    SCOPED_TRACE(test.name);
    const models::Layout layout = test.layout(GetParam());
    const models::Scan scan = random_scan(test, layout, step_bias, decay);
    const at::Tensor d_y = Guarded::copy_of(activations(scan.u.rows, test.channels), test.margin).view;
    const at::Tensor d_state =
        layout.slots_out() > 0 ? random({layout.slots_out(), test.states, test.channels}) : at::Tensor();
    const Expected expected = oracle(test, scan, d_y, d_state);
    const double rounded = tolerance(GetParam()), exact = 5e-5;

    models::Scan::Outputs out;
    for (const bool keep_sub_chunk_states : {false, true}) {
      const Guarded y(d_y, test.margin);
      out = scan.forward(layout, as_array(y.view), keep_sub_chunk_states);
      y.expect_intact();
      expected.check("y", y.view, rounded);
      expected.check("state", out.state_out, exact);
    }
    const Guarded d_z(d_y, test.margin);
    const auto grad = backward(scan, layout, out.sub_chunk_states, d_y, d_state, d_z.view);
    const auto d_selection = grad.selection.split_with_sizes({test.rank, test.states, test.states}, 1);
    d_z.expect_intact();
    expected.check("d_u", grad.u, rounded);
    expected.check("d_z", d_z.view, rounded);
    expected.check("d_r", d_selection[0], rounded);
    expected.check("d_b", d_selection[1], rounded);
    expected.check("d_c", d_selection[2], rounded);
    expected.check("d_dt_weight", grad.dt_weight, rounded);
    expected.check("d_dt_bias", grad.dt_bias, exact);
    expected.check("d_a", grad.a, exact);
    expected.check("d_d", grad.d, exact);
    expected.check("d_state", grad.state_in, exact);
  }
};

TEST_P(SelectiveScan, MatchesTheReference) {
  for (const Case& test : cases()) check(test);
}

TEST_P(SelectiveScan, HoldsAtExtremesOfStepAndDecay) {
  Case test{.lengths = {200, 33}, .carries_state = true, .segment_sub_chunks = 3};
  test.name = "tiny steps";
  check(test, -14, 1);
  test.name = "steps past softplus's linear threshold";
  check(test, 20, 0.01);
  test.name = "almost no decay";
  check(test, -4, 1e-3);
  test.name = "instant decay";
  check(test, 0, 30);
}

TEST_P(SelectiveScan, RepeatsToTheBit) {
  const Case test{.lengths = {500, 152, 90}, .channels = 256, .segment_sub_chunks = 4};
  const models::Layout layout = test.layout(GetParam());
  const models::Scan scan = random_scan(test, layout, -2, 1);
  const at::Tensor d_y = activations(scan.u.rows, test.channels);
  const auto results = [&] {
    const at::Tensor y = d_y.new_empty(d_y.sizes()), d_z = d_y.new_empty(d_y.sizes());
    const auto grad = backward(scan, layout, scan.forward(layout, as_array(y), true).sub_chunk_states, d_y, {}, d_z);
    return std::vector{y, d_z, grad.u, grad.selection, grad.dt_weight, grad.dt_bias, grad.a, grad.d};
  };
  const auto first = results();
  for (int run = 0; run < (GetParam().device.is_cuda() ? 50 : 2); ++run) {
    const auto again = results();
    for (size_t i = 0; i < first.size(); ++i) ASSERT_TRUE(first[i].equal(again[i])) << "result " << i;
  }
}

INSTANTIATE_TEST_SUITE_P(On, SelectiveScan, testing::ValuesIn(all_backends()), testing::PrintToStringParamName());

}  // namespace
}  // namespace dnamamba::test
