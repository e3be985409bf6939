#include <ATen/ops/tensor.h>

#include "io/base/random.hpp"
#include "tests/support/models.hpp"

namespace dnamamba::test {
namespace {

using CopyTables = OnBackend;

TEST_P(CopyTables, AddARowForEachCopyAndNothingForNone) {
  constexpr int64_t kHintedRows = 200, kTableWidth = 16;
  models::Model source = small_model({.layers = 1, .width = 5});
  source.add_copy_tables(models::fresh_weights(1));
  for (const models::Parameter& parameter : source.table_parameters()) tensor_of(parameter).normal_();
  const Running model(std::move(source), GetParam());
  models::Tensors values, twins;  // the embedding, the three tables and the projection
  for (const auto& parameter : model.parameters()) {
    if (parameter.name != "backbone.embedding.weight" && !parameter.name.starts_with("copies.")) continue;
    values.push_back(parameter.value);
    twins.push_back(parameter.value.detach().cpu().clone().requires_grad_());
  }

  io::Random chance{1};
  std::vector<io::Token> tokens(kHintedRows);
  std::vector<io::CopyHints> hints(kHintedRows);
  const at::Tensor expected = twins[0].new_zeros({kHintedRows, 5});
  for (int64_t row = 0; row < kHintedRows; ++row) {
    tokens[row] = io::kTokenA + chance.below(5);
    expected[row] += twins[0][tokens[row]];
    for (int64_t copy = 0; copy < row % 4; ++copy) {
      const int64_t entry = row < 4 ? io::kCopyHintValues - 2 : chance.below(io::kCopyHintValues - 1);
      hints[row][copy] = 1 + entry;
      expected[row] += twins[4].narrow(1, kTableWidth * copy, kTableWidth).mv(twins[1 + copy][entry]);
    }
  }
  const models::Array ids = models::host_array(models::Type::int32, kHintedRows, 1);
  model.model.backbone().tokeniser().write_ids({}, tokens, ids);
  model.model.backbone().tokeniser().add_copy_hints(hints, ids);

  const at::Tensor actual = model.features(models::as_tensor(ids).flatten(), {}, 0), d_output = random(actual.sizes());
  EXPECT_LT(relative_error(actual, expected), 1e-5);
  actual.backward(d_output);
  expected.backward(d_output.cpu());
  for (size_t i = 0; i < values.size(); ++i) EXPECT_LT(relative_error(values[i].grad(), twins[i].grad()), 1e-5) << i;
}

INSTANTIATE_TEST_SUITE_P(On, CopyTables, testing::Values(devices()[0], devices()[3]),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace dnamamba::test
