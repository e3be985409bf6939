#include "models/autograd/gemm.hpp"

#include <ATen/ops/randn.h>

#include "kernels/cpu/paired_gemm.hpp"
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
    const at::ScalarType stored = GetParam().device.is_cpu() ? at::kFloat : GetParam().scalar_type();
    const Guarded x = Guarded::copy_of((activations(rows, size_k) / 3).to(stored), margin);
    const at::Tensor weight = random({columns, size_k}) / 3, start = random({rows, columns});
    const at::Tensor expected = expected_product(x.view, weight.to(GetParam().scalar_type()).t());
    const auto multiply = prepared({{weight, models::Use::gemm}})[0].multiply;

    const Guarded written(activations(rows, columns).to(stored), margin), sum = Guarded::copy_of(start, margin);
    multiply(as_array(x.view), as_array(written.view), false);
    multiply(as_array(x.view), as_array(sum.view), true);
    EXPECT_LT(relative_error(written.view, expected), GetParam().is_bf16() ? 4e-3 : 2e-6);
    EXPECT_LT(relative_error(sum.view, expected.add(start.cpu())), GetParam().is_bf16() ? 2e-5 : 2e-6);
    written.expect_intact();
    sum.expect_intact();

    const at::Tensor last_alone = activations(1, columns).to(stored);
    multiply(as_array(x.view.slice(0, -1)), as_array(last_alone), false);
    EXPECT_TRUE(last_alone.equal(written.view.slice(0, -1)));
  }
}

INSTANTIATE_TEST_SUITE_P(On, Gemm, testing::ValuesIn(all_backends()), testing::PrintToStringParamName());

using kernels::cpu::PairUnit;

// Each unit is called by name, as a processor that has two for one type would otherwise run only the better.
class PairUnits : public testing::TestWithParam<PairUnit> {
 protected:
  void SetUp() override {
    if (!has_unit(GetParam())) GTEST_SKIP() << "this processor lacks it";
    at::Generator(at::detail::getDefaultCPUGenerator()).set_current_seed(1);
  }

  static bool is_bf16() { return GetParam() <= PairUnit::avx512_bf16; }

  static void multiply(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& out, bool adds) {
    const kernels::GemmShape shape{is_bf16() ? kernels::Precision::bf16 : kernels::Precision::int16,
                                   static_cast<int>(weight.size(1)), static_cast<int>(weight.size(0))};
    const models::Array packed = models::host_array(models::Type::uint8, 1, kernels::cpu::paired_bytes(shape));
    kernels::cpu::pack_pairs({shape, weight.data_ptr<float>(), packed.data});
    multiply_pairs(
        GetParam(),
        {shape, x.size(0), as_array(x).as_rows(), packed.data, kernels::Precision::fp32, as_array(out).as_rows(), adds},
        0, x.size(0));
  }
};

TEST_P(PairUnits, MatchTheReference) {
  for (const auto [rows, size_k, columns] :
       {std::array{1, 1, 1}, {41, 33, 17}, {64, 128, 96}, {9, 70, 47}, {199, 256, 8}}) {
    const Guarded x = Guarded::copy_of(at::randn({rows, size_k}, at::kBFloat16).to(at::kFloat), 3);
    const at::Tensor weight = at::randn({columns, size_k}, at::kBFloat16).to(at::kFloat),
                     start = at::randn({rows, columns});
    for (const bool adds : {false, true}) {
      const Guarded out = Guarded::copy_of(start, 5);
      multiply(x.view, weight, out.view, adds);
      EXPECT_LT(relative_error(out.view, expected_product(x.view, weight.t()).add(start, adds ? 1 : 0)),
                is_bf16() ? 2e-6 : 3e-4);
      out.expect_intact();
    }
  }
}

// A row times itself is the largest sum that there can be.
TEST_P(PairUnits, TakeRowsOfAnyScaleAndPassOnNan) {
  at::Tensor x = at::randn({7, 1024}, at::kBFloat16).to(at::kFloat);
  x[0] *= 0x1p-40;
  x[1] *= 0x1p40;
  x[2] = -1;
  x[3] = 0;
  x[3][5] = -2;
  x[4] = 0;
  const at::Tensor weight = x.clone(), out = at::randn({7, 7});
  x[6][9] = NAN;
  multiply(x, weight, out, /*adds=*/false);
  for (int64_t row = 0; row < 6; ++row) {
    const auto square = x[row].square().sum().item<double>();
    EXPECT_NEAR(out[row][row].item<double>(), square, 2e-4 * square) << row;
  }
  EXPECT_TRUE(out[6].isnan().all().item<bool>());
}

constexpr std::array kUnitNames{"amx_bf16", "avx512_bf16", "avx512_int16", "avx2_int16", "neon_int16"};

INSTANTIATE_TEST_SUITE_P(On, PairUnits,
                         testing::Values(PairUnit::amx_bf16, PairUnit::avx512_bf16, PairUnit::avx512_int16,
                                         PairUnit::avx2_int16, PairUnit::neon_int16),
                         [](const auto& unit) { return kUnitNames[unit.index]; });

}  // namespace
}  // namespace dnamamba::test
