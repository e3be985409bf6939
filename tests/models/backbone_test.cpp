#include <ATen/Context.h>
#include <ATen/ops/cat.h>

#include "models/recomputation.hpp"
#include "tests/support/models.hpp"
#include "tests/support/tensors.hpp"

namespace dnamamba::test {
namespace {

using kernels::kNoState;

class Backbone : public OnBackend {
 protected:
  static at::Tensor random_tokens(int64_t count) {
    return (random({count}).abs() * 100).to(at::kLong).remainder(5).add(7);
  }
  static double tolerance() { return GetParam().is_bf16() ? 2e-2 : 1e-5; }

  static at::Tensor run(const models::Model& model, const at::Tensor& tokens,
                        const std::vector<kernels::Sequence>& sequences, models::State& state) {
    return model.backbone().features(tokens, {sequences, GetParam().device, kernels::ScanLoad{42, 12}},
                                     GetParam().precision, state);
  }

  // The output, then every gradient, of one sequence taken in these parts.
  static models::Tensors in_parts(const models::Config& config, const at::Tensor& tokens, const at::Tensor& weights,
                                  const std::vector<int64_t>& lengths) {
    const models::Model model = small_model(GetParam().device, config);
    models::State state;
    models::Tensors parts;
    for (const at::Tensor& part : tokens.split_with_sizes(lengths)) {
      const bool last = parts.size() + 1 == lengths.size();
      parts.push_back(run(model, part, {{part.numel(), parts.empty() ? kNoState : 0, last ? kNoState : 0}}, state));
    }
    models::Tensors results{model.backbone().hidden(at::cat(parts))};
    (results[0] * weights).sum().backward();
    for (const auto& parameter : model.parameters()) results.push_back(parameter.value.grad());
    return results;
  }
};

TEST_P(Backbone, WholeChunkedAndStepwiseRunsAgreeInOutputsAndGradients) {
  for (const models::Config& config : small_configs()) {
    SCOPED_TRACE(config.to_json().dump());
    const at::Tensor tokens = random_tokens(100), weights = random({100, config.width});
    const auto whole = in_parts(config, tokens, weights, {100});
    for (const auto& lengths : {std::vector<int64_t>{1, 1, 30, 16, 2, 50}, std::vector<int64_t>(100, 1)}) {
      const auto parts = in_parts(config, tokens, weights, lengths);
      EXPECT_LT(relative_error(parts[0], whole[0]), tolerance());
      for (size_t i = 1; i < whole.size(); ++i)
        EXPECT_LT(relative_error(parts[i], whole[i]), GetParam().is_bf16() ? 5e-2 : 1e-4) << "gradient " << i;
    }
  }
}

TEST_P(Backbone, RecomputationKeepsOutputsAndGradients) {
  for (const models::Config& config : small_configs()) {
    SCOPED_TRACE(config.to_json().dump());
    const at::Tensor tokens = random_tokens(100), weights = random({100, config.width});
    const auto kept = in_parts(config, tokens, weights, {33, 33, 33, 1});
    const models::Model model = small_model(GetParam().device, config);
    const at::Tensor hidden =
        model.backbone().hidden(models::recomputed_features(model.backbone(), tokens, 33, GetParam().precision));
    (hidden * weights).sum().backward();
    EXPECT_LT(relative_error(hidden, kept[0]), tolerance());
    for (size_t i = 1; i < kept.size(); ++i)
      EXPECT_LT(relative_error(model.parameters()[i - 1].value.grad(), kept[i]), tolerance()) << "gradient " << i;
  }
}

TEST_P(Backbone, GradientsRepeatToTheBit) {
  for (const models::Config& config : small_configs()) {
    // As in the program: the tests' own setting would hide a use of atomics.
    at::globalContext().setDeterministicAlgorithms(false, false);
    const at::Tensor tokens = random_tokens(1500), weights = random({1500, config.width});
    const auto first = in_parts(config, tokens, weights, {1500}), second = in_parts(config, tokens, weights, {1500});
    for (size_t i = 0; i < first.size(); ++i)
      EXPECT_TRUE(first[i].equal(second[i])) << config.to_json() << ", result " << i;
  }
}

TEST_P(Backbone, PackedSequencesDoNotSeeEachOther) {
  for (const models::Config& config : small_configs()) {
    SCOPED_TRACE(config.to_json().dump());
    const models::Model model = small_model(GetParam().device, config);
    const at::Tensor tokens = random_tokens(79);
    models::State state;
    const at::Tensor packed = run(model, tokens, {{19}, {2}, {39}, {19}}, state);
    models::Tensors alone;
    for (const at::Tensor& part : tokens.split_with_sizes({19, 2, 39, 19}))
      alone.push_back(run(model, part, {{part.numel()}}, state));
    EXPECT_LT(relative_error(packed, at::cat(alone)), tolerance());
    EXPECT_GT(relative_error(packed, run(model, tokens, {{79}}, state)), tolerance());
  }
}

TEST_P(Backbone, AStateCanBeForked) {
  const c10::NoGradGuard inference;
  for (const models::Config& config : small_configs()) {
    SCOPED_TRACE(config.to_json().dump());
    const models::Model model = small_model(GetParam().device, config);
    const at::Tensor stems = random_tokens(65), branches = random_tokens(20);
    models::State state;
    run(model, stems, {{25, kNoState, 1}, {40, kNoState, 0}}, state);
    const at::Tensor forked = run(model, branches, {{10, 1}, {10, 1}}, state);
    for (const int64_t start : {0, 10}) {
      const at::Tensor whole =
          run(model, at::cat({stems.slice(0, 0, 25), branches.narrow(0, start, 10)}), {{35}}, state);
      EXPECT_LT(relative_error(forked.narrow(0, start, 10), whole.slice(0, 25)), tolerance());
    }
  }
}

TEST_P(Backbone, PoolingPassesGradientsToMarkedRowsOnly) {
  const at::Tensor x = random({7, 3}).requires_grad_(), mask = random({7}) > 0, d_sums = random({2, 3});
  models::pool(x, mask, {std::vector<kernels::Sequence>{{2}, {5}}, GetParam().device, kernels::SplitRule()})
      .backward(d_sums);
  EXPECT_TRUE(x.grad().equal(at::cat({d_sums[0].expand({2, 3}), d_sums[1].expand({5, 3})}) * mask.unsqueeze(1)));
}

INSTANTIATE_TEST_SUITE_P(On, Backbone, testing::ValuesIn(devices()), testing::PrintToStringParamName());

}  // namespace
}  // namespace dnamamba::test
