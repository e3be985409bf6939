#include <ATen/TensorOperators.h>

#include "models/autograd/operations_backward.hpp"
#include "reference/masked_sum.hpp"
#include "reference/rms_norm.hpp"
#include "reference/row_passes.hpp"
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
      const models::Normed normed = normalise(GetParam().arena(), as_array(x), GetParam().precision);
      const at::Tensor d_x = to_tensor(reference::rms_norm_gradient(to_matrix(x), 1e-5, to_matrix(d_normed)));
      EXPECT_LT(relative_error(normed.values, to_tensor(reference::rms_norm(to_matrix(x), 1e-5))),
                tolerance(GetParam()));
      EXPECT_LT(relative_error(backward(GetParam().arena(), normed, d_normed, {}), d_x), tolerance(GetParam()));
      EXPECT_LT(relative_error(backward(GetParam().arena(), normed, d_normed, bypass), d_x + bypass.cpu()),
                tolerance(GetParam()));
    }
  }
}

TEST_P(RowKernels, NormOfActivationsMatchesTheReference) {
  for (const int64_t width : {7, 12, 256}) {
    const at::Tensor x = activations(37, width), d_normed = activations(37, width);
    const models::Normed normed = normalise(GetParam().arena(), as_array(x), GetParam().precision, 0.5);
    const at::Tensor d_x = backward(GetParam().arena(), normed, d_normed, {});
    EXPECT_EQ(d_x.scalar_type(), x.scalar_type());
    EXPECT_LT(relative_error(normed.values, to_tensor(reference::rms_norm(to_matrix(x), 0.5))), tolerance(GetParam()));
    EXPECT_LT(relative_error(d_x, to_tensor(reference::rms_norm_gradient(to_matrix(x), 0.5, to_matrix(d_normed)))),
              tolerance(GetParam()));
  }
}

TEST_P(RowKernels, MaskedSumMatchesTheReference) {
  for (const Case& test : cases()) {
    SCOPED_TRACE(test.name);
    const models::Layout layout = test.layout(GetParam());
    const at::Tensor x = random({layout.packing().rows, test.channels}), mask = random({layout.packing().rows}) > -1;
    Expected expected;
    int64_t row = 0;
    for (const int64_t length : test.lengths) {
      expected.stack("sums", reference::masked_sum(to_matrix(x.narrow(0, row, length)),
                                                   to_matrix(mask.narrow(0, row, length).unsqueeze(1))));
      row += length;
    }
    expected.check("sums", masked_sum(layout, as_array(x), as_array(mask)), 1e-5);
  }
}

TEST_P(RowKernels, LookUpCopiesEachTokensRow) {
  for (const int64_t width : {1, 21, 128}) {
    const at::Tensor table = random({12, width});
    const at::Tensor tokens = (random({131}).abs() * 100).to(at::kLong).remainder(12);
    EXPECT_TRUE(as_tensor(look_up(GetParam().arena(), as_array(table), as_array(tokens.to(at::kByte))))
                    .equal(table.index_select(0, tokens)));
  }
}

TEST_P(RowKernels, MirrorMatchesTheReference) {
  for (const Case& test : cases()) {
    SCOPED_TRACE(test.name);
    const models::Layout layout = test.layout(GetParam());
    const at::Tensor x = Guarded::copy_of(random({layout.packing().rows, test.channels}), test.margin).view;
    Expected expected;
    for (const at::Tensor& sequence : x.split_with_sizes(test.lengths)) {
      expected.stack("turned", reference::mirrored(to_matrix(sequence), true));
      expected.stack("added",
                     to_matrix(sequence.cpu() - 2 * to_tensor(reference::mirrored(to_matrix(sequence), false))));
    }
    expected.check("turned", mirrored(layout, x, true), 1e-12);
    const Guarded sum = Guarded::copy_of(x, test.margin);
    mirror_rows(layout, as_array(x), as_array(sum.view), {.adds = true, .factor = -2});
    expected.check("added", sum.view, 1e-6);
    sum.expect_intact();
  }
}

TEST_P(RowKernels, LogSoftmaxMatchesTheReference) {
  using kernels::Picked;
  for (const auto& [first, count] : {std::pair{7, 4}, {0, 70}}) {
    const at::Tensor logits = random({531, 70}, 40),
                     targets = (random({531, 1}).abs() * 100).to(at::kLong).remainder(count);
    const auto picked = [&](Picked which) {
      return as_tensor(log_softmax(GetParam().arena(), as_array(logits), first, count, which,
                                   as_array((targets + first).to(at::kByte))));
    };
    const at::Tensor expected = to_tensor(reference::log_softmax(to_matrix(logits.narrow(1, first, count))));
    EXPECT_LT(relative_error(picked(Picked::all), expected), 1e-6);
    EXPECT_LT(relative_error(picked(Picked::target), expected.gather(1, targets.cpu())), 1e-6);
    const models::Tensors both = picked(Picked::target_and_match).chunk(2, 1);
    EXPECT_TRUE(both[0].equal(picked(Picked::target)));
    EXPECT_TRUE(both[1].cpu().equal(expected.argmax(1, true).eq(targets.cpu()).to(at::kFloat)));
  }
}

TEST_P(RowKernels, SwiGluMatchesTheReference) {
  for (const int hidden : {1, 45, 128}) {
    const Guarded x = Guarded::copy_of(activations(37, int64_t{2} * hidden) * 4, 3), y(activations(37, hidden), 3);
    GetParam().arena().launch(
        kernels::SwiGlu{37, hidden, GetParam().precision, as_array(x.view).as_rows(), as_array(y.view).as_rows()});
    EXPECT_LT(relative_error(y.view, to_tensor(reference::swiglu(to_matrix(x.view)))), tolerance(GetParam()));
    y.expect_intact();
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
