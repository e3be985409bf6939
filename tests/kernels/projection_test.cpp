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
  at::Tensor d_outputs, d_conv_state;  // the former of (u, rest)
};

reference::Matrix product(const at::Tensor& left, const at::Tensor& right) {
  return reference::gemm(to_matrix(left), to_matrix(right.t()));
}

Expected projection_oracle(const Case& test, const InputsOfProjection& in, int64_t channels) {
  Expected expected;
  const reference::Matrix residual = to_matrix(in.residual), normed = reference::rms_norm(residual, 1e-5);
  const at::Tensor all = to_tensor(reference::gemm(normed, to_matrix(in.weight)));
  const at::Tensor d_all = to_tensor(to_matrix(in.d_outputs));
  expected.add("normed", normed);
  if (channels < all.size(1)) expected.add("rest", to_matrix(all.slice(1, channels)));
  int64_t row = 0;
  for (const auto& [length, slot_in, slot_out] : test.sequences()) {
    if (channels == 0) break;
    const reference::ConvInputs inputs{to_matrix(all.narrow(0, row, length).slice(1, 0, channels)),
                                       to_matrix(in.conv.slice(0, 0, 4)), to_matrix(in.conv[4]),
                                       slot(in.conv_state_in, slot_in, 3, channels)};
    const auto outputs = reference::causal_conv(inputs);
    const at::Tensor d_own = d_all.narrow(0, row, length).slice(1, 0, channels);
    const auto gradients =
        reference::causal_conv_gradients(inputs, {to_matrix(d_own), slot(in.d_conv_state, slot_out, 3, channels)});
    d_own.copy_(to_tensor(gradients.x));
    expected.stack("u", outputs.u);
    expected.add("d_taps", gradients.weight);
    expected.add("d_bias", gradients.bias);
    if (slot_out != kernels::kNoState) expected.stack("conv_state", outputs.conv_state);
    if (slot_in != kernels::kNoState) expected.stack("d_conv_state", gradients.conv_state);
    row += length;
  }
  expected.add("d_residual", reference::rms_norm_gradient(residual, 1e-5, product(d_all, in.weight)));
  expected.add("d_weight", product(d_all.t(), to_tensor(normed)));
  return expected;
}

class Projections : public OnBackend {
 protected:
  static kernels::Precision storage() {
    return models::inference_storage(GetParam().precision, GetParam().arena().device());
  }

  static at::Tensor stored(const at::Tensor& x) {
    return x.to(storage() == kernels::Precision::bf16 ? at::kBFloat16 : at::kFloat);
  }

  static void expect_close(const at::Tensor& actual, const reference::Matrix& expected) {
    EXPECT_LT(relative_error(actual, to_tensor(expected)), tolerance(GetParam()));
  }

  static void expect_scale(const models::Normed& normed, const at::Tensor& source) {
    EXPECT_LT(relative_error(as_tensor(normed.scale) * source, as_tensor(normed.values)), tolerance(GetParam()));
  }

  static void check_in(const Case& test, int64_t width, int64_t channels, int64_t rest) {
    SCOPED_TRACE(testing::Message() << test.name << ", " << width << " to " << channels << " + " << rest);
    const models::Layout layout = test.layout(GetParam());
    InputsOfProjection in{random({layout.packing().rows, width}, 3), random({channels + rest, width}, 0.125)};
    if (channels > 0) in.conv = random({5, channels}), in.conv_state_in = random({layout.slots_in(), 3, channels});
    if (channels > 0 && layout.slots_out() > 0) in.d_conv_state = random({layout.slots_out(), 3, channels});
    in.d_outputs = stored(activations(in.residual.size(0), channels + rest));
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
      expected.check("normed", out.normed.values, tolerance(GetParam()));
      expect_scale(out.normed, in.residual);

      const at::Tensor d_after = random(in.residual.sizes());
      at::Tensor d_conv_state = in.d_conv_state;
      models::Tensors d_weights(weights.size());
      const models::InGradients d(layout.arena(), out, in.d_outputs.slice(1, 0, channels),
                                  in.d_outputs.slice(1, channels));
      const at::Tensor d_before = backward({weights, layout, d_weights}, out, d, d_conv_state, d_after);
      expected.check("d_residual", d_before - d_after, tolerance(GetParam()));
      expected.check("d_weight", d_weights[0], tolerance(GetParam()));
      if (channels == 0) continue;
      expected.check("d_taps", d_weights[1].slice(0, 0, 4), tolerance(GetParam()));
      expected.check("d_bias", d_weights[1][4], tolerance(GetParam()));
      expected.check("d_conv_state", d_conv_state, tolerance(GetParam()));
    }
  }

  static void check_out(int64_t rows, int64_t channels, int64_t width) {
    SCOPED_TRACE(testing::Message() << rows << " rows, " << channels << " to " << width);
    const at::Tensor before = random({rows, width}), y = stored(activations(rows, channels) * 4);
    const at::Tensor weight = random({width, channels}), d_residual = random({rows, width});
    const models::Weights weights = prepared({{weight, models::Use::gemm}});
    const models::Layout layout = Case{.lengths = {rows}}.layout(GetParam());
    for (const std::optional<float> epsilon : {std::optional<float>(), std::optional(8.F)}) {
      const at::Tensor multiplied = epsilon ? to_tensor(reference::rms_norm(to_matrix(y), *epsilon)) : y;
      const at::Tensor residual = before.clone();
      const auto out =
          models::OutProjection{0, epsilon}.forward({weights, layout, storage()}, as_array(residual), as_array(y));
      EXPECT_LT(relative_error(residual - before, to_tensor(product(multiplied, weight.t()))),
                epsilon ? tolerance(GetParam()) : 2e-5);

      models::Tensors d_weights(weights.size());
      const reference::Matrix d_multiplied = product(d_residual, weight);
      expect_close(backward({weights, layout, d_weights}, out, d_residual),
                   epsilon ? reference::rms_norm_gradient(to_matrix(y), *epsilon, d_multiplied) : d_multiplied);
      expect_close(d_weights[0], product(d_residual.t(), multiplied));
    }
  }
};

TEST_P(Projections, InMatchesTheReferenceOnEveryBatch) {
  for (const Case& test : cases()) check_in(test, 48, 64, 16);
  check_in({.name = "more rows than warps hold", .lengths = {300001, 3}}, 16, 16, 16);
}

TEST_P(Projections, InMatchesTheReferenceAtEachSize) {
  const Case test{.name = "packed", .lengths = {61, 2, 29}, .carries_state = true};
  check_in(test, 128, 384, 272);
  check_in(test, 128, 0, 688);
  check_in(test, 144, 96, 0);
  check_in(test, 256, 640, 528);
  check_in(test, 272, 32, 32);
  check_in(test, 512, 1152, 1056);
  check_in(test, 21, 5, 3);
}

TEST_P(Projections, OutMatchesTheReference) {
  check_out(1, 16, 32);
  check_out(77, 256, 128);
  check_out(33, 128, 64);
  check_out(40, 192, 528);
  check_out(50, 768, 384);
  check_out(35, 1024, 512);
  check_out(51003, 16, 32);
  check_out(19, 42, 21);
}

// A block then goes round its ring of weights several times.
TEST_P(Projections, MatchTheReferenceWithLittleSharedMemory) {
  if (GetParam().device.is_cpu()) GTEST_SKIP() << "only a GPU has shared memory";
  const SmallCard card;
  check_in({.name = "long", .lengths = {18001, 3, 2000}, .carries_state = true}, 16, 160, 112);
  check_in({.name = "widest", .lengths = {20}}, 512, kernels::kMostFusedConvChannels, 16);
  check_out(18001, 272, 16);
}

INSTANTIATE_TEST_SUITE_P(On, Projections, testing::ValuesIn(devices()), testing::PrintToStringParamName());

}  // namespace
}  // namespace dnamamba::test
