#include "models/ops/projection.hpp"

#include <ATen/TensorOperators.h>

#include "reference/causal_conv.hpp"
#include "reference/gemm.hpp"
#include "reference/rms_norm.hpp"
#include "tests/kernels/cases.hpp"

namespace dnamamba::test {
namespace {

struct InputsOfProjection {
  at::Tensor residual, weight, conv, conv_state_in;
};

Expected projection_oracle(const Case& test, const InputsOfProjection& in, int64_t channels) {
  Expected expected;
  const reference::Matrix normed = reference::rms_norm(to_matrix(in.residual), 1e-5);
  const at::Tensor all = to_tensor(reference::gemm(normed, to_matrix(in.weight)));
  expected.add("normed", normed);
  if (channels < all.size(1)) expected.add("rest", to_matrix(all.slice(1, channels)));
  if (channels == 0) return expected;
  int64_t row = 0;
  for (const auto& [length, slot_in, slot_out] : test.sequences()) {
    const reference::ConvInputs inputs{to_matrix(all.narrow(0, row, length).slice(1, 0, channels)),
                                       to_matrix(in.conv.slice(0, 0, 4)), to_matrix(in.conv[4]),
                                       slot(in.conv_state_in, slot_in, 3, channels)};
    const auto outputs = reference::causal_conv(inputs);
    expected.stack("x", inputs.x);
    expected.stack("u", outputs.u);
    if (slot_out != kernels::kNoState) expected.stack("conv_state", outputs.conv_state);
    row += length;
  }
  return expected;
}

class Projections : public OnBackend {
 protected:
  static kernels::Precision storage() {
    return models::inference_storage(GetParam().precision, GetParam().arena().device());
  }

  static void expect_scale(const models::Normed& normed, const at::Tensor& source) {
    EXPECT_LT(relative_error(as_tensor(normed.scale) * source, as_tensor(normed.values)), tolerance(GetParam()));
  }

  static void check_in(const Case& test, int64_t width, int64_t channels, int64_t rest) {
    SCOPED_TRACE(testing::Message() << test.name << ", " << width << " to " << channels << " + " << rest);
    const models::Layout layout = test.layout(GetParam());
    InputsOfProjection in{random({layout.packing().rows, width}, 3), random({channels + rest, width}, 0.125)};
    if (channels > 0) in.conv = random({5, channels}), in.conv_state_in = random({layout.slots_in(), 3, channels});
    const Expected expected = projection_oracle(test, in, channels);
    const models::Weights weights =
        prepared({{in.weight, models::Use::gemm}, {channels > 0 ? in.conv : in.weight, models::Use::values}});
    const models::InProjection projection{0, channels > 0 ? std::optional(1) : std::nullopt};
    for (const bool needs_gradient : {false, true}) {
      models::Array conv_state = as_array(in.conv_state_in);
      const auto out =
          projection.forward({weights, layout, storage()}, as_array(in.residual), conv_state, needs_gradient);
      if (rest > 0) expected.check("rest", out.rest, tolerance(GetParam()));
      expected.check("u", out.u, tolerance(GetParam()));
      expected.check("conv_state", conv_state, tolerance(GetParam()));
      if (!needs_gradient) continue;
      expected.check("x", out.conv.x, tolerance(GetParam()));
      expected.check("normed", out.normed.values, tolerance(GetParam()));
      expect_scale(out.normed, in.residual);
    }
  }

  static void check_out(int64_t rows, int64_t channels, int64_t width) {
    SCOPED_TRACE(testing::Message() << rows << " rows, " << channels << " to " << width);
    const at::Tensor before = random({rows, width}),
                     y = (activations(rows, channels) * 4)
                             .to(storage() == kernels::Precision::bf16 ? at::kBFloat16 : at::kFloat);
    const at::Tensor weight = random({width, channels});
    const models::Weights weights = prepared({{weight, models::Use::gemm}});
    const models::Layout layout = Case{.lengths = {rows}}.layout(GetParam());
    for (const std::optional<float> epsilon : {std::optional<float>(), std::optional(8.F)}) {
      const reference::Matrix multiplied = epsilon ? reference::rms_norm(to_matrix(y), *epsilon) : to_matrix(y);
      const at::Tensor added = to_tensor(reference::gemm(multiplied, to_matrix(weight)));
      for (const bool needs_gradient : {false, true}) {
        const at::Tensor residual = before.clone();
        const models::Normed normed =
            models::OutProjection{0, epsilon}
                .forward({weights, layout, storage()}, as_array(residual), as_array(y), needs_gradient)
                .normed;
        EXPECT_LT(relative_error(residual - before, added), epsilon ? tolerance(GetParam()) : 2e-5);
        if (!epsilon || !needs_gradient) continue;
        EXPECT_LT(relative_error(normed.values, to_tensor(multiplied)), tolerance(GetParam()));
        expect_scale(normed, y);
      }
    }
  }
};

TEST_P(Projections, InMatchesTheReferenceOnEveryBatch) {
  for (const Case& test : cases()) check_in(test, 48, 64, 16);
  check_in({.name = "more rows than warps hold", .lengths = {50001, 3}}, 16, 32, 16);
}

TEST_P(Projections, InMatchesTheReferenceAtEachSize) {
  const Case test{.name = "packed", .lengths = {61, 2, 29}, .carries_state = true};
  check_in(test, 128, 384, 272);
  check_in(test, 128, 0, 688);
  check_in(test, 144, 96, 0);
  check_in(test, 256, 640, 528);
  check_in(test, 272, 32, 32);
  check_in(test, 21, 5, 3);
}

TEST_P(Projections, OutMatchesTheReference) {
  check_out(1, 16, 32);
  check_out(77, 256, 128);
  check_out(33, 128, 64);
  check_out(40, 192, 1024);
  check_out(51003, 16, 32);
  check_out(19, 42, 21);
}

INSTANTIATE_TEST_SUITE_P(On, Projections, testing::ValuesIn(devices()), testing::PrintToStringParamName());

}  // namespace
}  // namespace dnamamba::test
