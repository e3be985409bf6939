#include "models/ops/gemm.hpp"

#include "reference/product.hpp"
#include "tests/kernels/cases.hpp"

namespace dnamamba::test {
namespace {

using Products = OnBackend;

// x·weight
at::Tensor expected_product(const at::Tensor& x, const at::Tensor& weight) {
  return to_tensor(reference::product(to_matrix(x), to_matrix(weight.t())));
}

// Sizes on both sides of each tile, band and block, in strided views.
TEST_P(Products, MatchTheReference) {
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

INSTANTIATE_TEST_SUITE_P(On, Products, testing::ValuesIn(all_backends()), testing::PrintToStringParamName());

}  // namespace
}  // namespace dnamamba::test
