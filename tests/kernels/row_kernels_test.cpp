#include <ATen/TensorOperators.h>

#include "models/ops/operations.hpp"
#include "reference/masked_sum.hpp"
#include "reference/rms_norm.hpp"
#include "tests/kernels/cases.hpp"

namespace dnamamba::test {
namespace {

using RowKernels = OnBackend;

TEST_P(RowKernels, NormMatchesTheReference) {
  for (const int64_t width : {2, 7, 64, 128, 130, 1000}) {
    for (const double scale : {1e-3, 1.0, 1e4}) {
      SCOPED_TRACE(testing::Message() << "width " << width << ", scale " << scale);
      const at::Tensor x = random({37, width}, scale), d_normed = activations(37, width),
                       bypass = random({37, width}, 1 / scale);
      const models::Normed normed = models::normalise(x, GetParam().precision);
      const at::Tensor d_x = to_tensor(reference::rms_norm_gradient(to_matrix(x), 1e-5, to_matrix(d_normed)));
      EXPECT_LT(relative_error(normed.values, to_tensor(reference::rms_norm(to_matrix(x), 1e-5))),
                tolerance(GetParam()));
      EXPECT_LT(relative_error(models::normalise_backward(normed, d_normed, {}), d_x), tolerance(GetParam()));
      EXPECT_LT(relative_error(models::normalise_backward(normed, d_normed, bypass), d_x + bypass.cpu()),
                tolerance(GetParam()));
    }
  }
}

TEST_P(RowKernels, NormOfActivationsMatchesTheReference) {
  for (const int64_t width : {7, 12, 256}) {
    const at::Tensor x = activations(37, width), d_normed = activations(37, width);
    const models::Normed normed = models::normalise(x, GetParam().precision, 0.5);
    const at::Tensor d_x = models::normalise_backward(normed, d_normed, {});
    EXPECT_EQ(d_x.scalar_type(), x.scalar_type());
    EXPECT_LT(relative_error(normed.values, to_tensor(reference::rms_norm(to_matrix(x), 0.5))), tolerance(GetParam()));
    EXPECT_LT(relative_error(d_x, to_tensor(reference::rms_norm_gradient(to_matrix(x), 0.5, to_matrix(d_normed)))),
              tolerance(GetParam()));
  }
}

TEST_P(RowKernels, MaskedSumMatchesTheReference) {
  for (const Case& test : cases()) {
    SCOPED_TRACE(test.name);
    const models::Layout layout = test.layout(GetParam().device);
    const at::Tensor x = random({layout.packing().rows, test.channels}), mask = random({layout.packing().rows}) > -1;
    Expected expected;
    int64_t row = 0;
    for (const int64_t length : test.lengths) {
      expected.stack("sums", reference::masked_sum(to_matrix(x.narrow(0, row, length)),
                                                   to_matrix(mask.narrow(0, row, length).unsqueeze(1))));
      row += length;
    }
    expected.check("sums", models::masked_sum(layout, x, mask), 1e-5);
  }
}

TEST_P(RowKernels, LookUpCopiesEachTokensRow) {
  for (const int64_t width : {1, 21, 128}) {
    const at::Tensor table = random({12, width});
    const at::Tensor tokens = (random({131}).abs() * 100).to(at::kLong).remainder(12);
    EXPECT_TRUE(models::look_up(table, tokens).equal(table.index_select(0, tokens)));
  }
}

INSTANTIATE_TEST_SUITE_P(On, RowKernels, testing::ValuesIn(all_backends()), testing::PrintToStringParamName());

TEST(GpuSplitRule, SplitsOnlyWhereTheBatchLeavesMultiprocessorsIdle) {
  constexpr int64_t kBatchRows = int64_t{1} << 20U;
  const kernels::SplitRule rule = kernels::gpu_split_rule(kBatchRows, {.channels = 256, .segments = 12}, 132);
  const auto segments = [&](int64_t count) {
    const kernels::PackingPlan plan(std::vector<kernels::Sequence>(count, {kBatchRows / count}), rule);
    return plan.view(plan.table().data()).segments;
  };
  EXPECT_EQ(segments(1024), 1024);
  EXPECT_GT(segments(16), 4 * 132);
  EXPECT_GT(segments(1), 4 * 132);
}

}  // namespace
}  // namespace dnamamba::test
