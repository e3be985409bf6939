#include "models/autograd/gemm.hpp"

#include <ATen/ops/randn.h>

#include "kernels/cpu/bf16_gemm.hpp"
#include "reference/gemm.hpp"
#include "tests/kernels/cases.hpp"

namespace dnamamba::test {
namespace {

using Gemm = OnBackend;

// x·weight
at::Tensor expected_product(const at::Tensor& x, const at::Tensor& weight) {
  return to_tensor(reference::gemm(to_matrix(x), to_matrix(weight.t())));
}

// Sizes on both sides of each tile, band and block, in strided views.
TEST_P(Gemm, OfTrainingMatchesTheReference) {
  for (const auto [rows, inner, columns] :
       {std::array<int64_t, 3>{1, 1, 1}, {7, 5, 31}, {49, 16, 32}, {48, 130, 33}, {531, 9, 81}}) {
    SCOPED_TRACE(testing::Message() << rows << " x " << inner << " x " << columns);
    const Guarded x = Guarded::copy_of(activations(rows, inner), 3);
    for (const at::Tensor& weight : {random({inner, columns}), random({columns, inner}).t()}) {
      const at::Tensor expected = expected_product(x.view, weight), start = random({rows, columns});
      const Guarded written(activations(rows, columns), 5), sum = Guarded::copy_of(start, 5);
      models::gemm_into(written.view, x.view, weight);
      models::gemm_add(sum.view, x.view, weight);
      EXPECT_LT(relative_error(written.view, expected), tolerance(GetParam()));
      EXPECT_LT(relative_error(sum.view, expected.add(start.cpu())), 1e-5);
      written.expect_intact();
      sum.expect_intact();
    }
    const Guarded right = Guarded::copy_of(activations(rows, columns), 2);
    EXPECT_LT(relative_error(models::sum_over_rows(x.view, right.view), expected_product(x.view.t(), right.view)),
              tolerance(GetParam()));
  }
}

// An odd margin leaves the rows unaligned.
TEST_P(Gemm, OfInferenceMatchesTheReference) {
  for (const auto [rows, size_k, columns, margin] : {std::array<int64_t, 4>{1, 1, 1, 3},
                                                     {7, 5, 31, 3},
                                                     {49, 16, 32, 8},
                                                     {48, 130, 33, 3},
                                                     {531, 9, 81, 1},
                                                     {130, 44, 68, 2},
                                                     {257, 200, 264, 8},
                                                     {20, 3000, 12, 8}}) {
    SCOPED_TRACE(testing::Message() << rows << " x " << size_k << " x " << columns);
    const Guarded x = Guarded::copy_of(activations(rows, size_k) / 3, margin);
    const at::Tensor weight = random({columns, size_k}) / 3, start = random({rows, columns});
    const at::Tensor expected = expected_product(x.view, weight.to(GetParam().scalar_type()).t());
    const auto multiply = prepared({{weight, models::Use::gemm}})[0].multiply;

    const Guarded written(activations(rows, columns), margin), sum = Guarded::copy_of(start, margin);
    multiply(as_array(x.view), as_array(written.view), false);
    multiply(as_array(x.view), as_array(sum.view), true);
    EXPECT_LT(relative_error(written.view, expected), GetParam().is_bf16() ? 4e-3 : 2e-6);
    EXPECT_LT(relative_error(sum.view, expected.add(start.cpu())), GetParam().is_bf16() ? 2e-5 : 2e-6);
    written.expect_intact();
    sum.expect_intact();

    const at::Tensor last_alone = activations(1, columns);
    multiply(as_array(x.view.slice(0, -1)), as_array(last_alone), false);
    EXPECT_TRUE(last_alone.equal(written.view.slice(0, -1)));
  }
}

INSTANTIATE_TEST_SUITE_P(On, Gemm, testing::ValuesIn(all_backends()), testing::PrintToStringParamName());

// A processor with both would otherwise never run the second.
class Bf16Units : public testing::TestWithParam<kernels::cpu::Bf16Unit> {};

TEST_P(Bf16Units, MatchTheReference) {
  using kernels::Precision;
  if (!has_unit(GetParam())) GTEST_SKIP() << "this processor lacks it";
  for (const auto [rows, size_k, columns] : {std::array{1, 1, 1}, {41, 33, 17}, {64, 128, 96}, {9, 70, 47}}) {
    const Guarded x = Guarded::copy_of(at::randn({rows, size_k}, at::kBFloat16), 3);
    const at::Tensor weight = at::randn({columns, size_k}, at::kBFloat16).to(at::kFloat),
                     start = at::randn({rows, columns});
    const kernels::GemmShape shape{Precision::bf16, size_k, columns};
    const models::Array packed = models::host_array(models::Type::uint8, 1, kernels::cpu::paired_bytes(shape));
    kernels::cpu::pack_pairs({shape, weight.data_ptr<float>(), packed.data});
    for (const bool adds : {false, true}) {
      const Guarded out = Guarded::copy_of(adds ? start : start.to(at::kBFloat16), 5);
      const models::Array to = as_array(out.view);
      multiply_pairs(GetParam(),
                     {shape, rows, as_array(x.view).as_rows(), packed.data, to.precision(), to.as_rows(), adds}, 0,
                     rows);
      EXPECT_LT(relative_error(out.view, expected_product(x.view, weight.t()).add(start, adds ? 1 : 0)),
                adds ? 2e-6 : 4e-3);
      out.expect_intact();
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, Bf16Units, testing::Values(kernels::cpu::Bf16Unit::amx, kernels::cpu::Bf16Unit::avx512),
                         [](const auto& unit) { return unit.index == 0 ? "amx" : "avx512"; });

}  // namespace
}  // namespace dnamamba::test
