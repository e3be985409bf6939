#include <ATen/Context.h>
#include <ATen/ops/cat.h>

#include <future>

#include "tests/support/models.hpp"
#include "tests/support/tensors.hpp"

namespace dnamamba::test {
namespace {

using kernels::kNoState;

class Backbone : public OnBackend {
 protected:
  static double tolerance() { return GetParam().is_bf16() ? 2e-2 : 1e-5; }

  static at::Tensor run(const Running& model, const at::Tensor& tokens, const std::vector<kernels::Sequence>& sequences,
                        models::TensorState& state) {
    return model.features(tokens, {sequences, GetParam().arena(), kernels::ScanLoad{42, 12}}, state);
  }

  // The output, then every gradient, of one sequence taken in these parts.
  static models::Tensors in_parts(const models::Config& config, const at::Tensor& tokens, const at::Tensor& weights,
                                  const std::vector<int64_t>& lengths) {
    const Running model(small_model(config), GetParam());
    models::TensorState state;
    models::Tensors parts;
    for (const at::Tensor& part : tokens.split_with_sizes(lengths)) {
      const bool last = parts.size() + 1 == lengths.size();
      parts.push_back(run(model, part, {{part.numel(), parts.empty() ? kNoState : 0, last ? kNoState : 0}}, state));
    }
    models::Tensors results{model.hidden(at::cat(parts))};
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
    const Running model(small_model(config), GetParam());
    const at::Tensor hidden = model.hidden(model.trainable.recomputed_features(as_array(tokens.to(at::kByte)), 33));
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
    const Running model(small_model(config), GetParam());
    const at::Tensor tokens = random_tokens(79);
    models::TensorState state;
    const at::Tensor packed = run(model, tokens, {{19}, {2}, {39}, {19}}, state);
    models::Tensors alone;
    for (const at::Tensor& part : tokens.split_with_sizes({19, 2, 39, 19}))
      alone.push_back(run(model, part, {{part.numel()}}, state));
    EXPECT_LT(relative_error(packed, at::cat(alone)), tolerance());
    const at::Tensor joined = run(model, tokens, {{79}}, state);
    EXPECT_TRUE(joined.isfinite().all().item<bool>());
    EXPECT_GT(relative_error(packed, joined), tolerance());
  }
}

// On a GPU the two launch the same kernels, with different amounts of shared memory.
TEST_P(Backbone, TwoModelsRunOnTwoThreadsAtOnce) {
  const at::Tensor tokens = random_tokens(40);
  const Running narrow(small_model({.layers = 2, .width = 21}), GetParam());
  const Running wide(small_model({.layers = 2, .width = 96}), GetParam());
  const auto repeats_itself = [&](const Running* model) {
    const c10::NoGradGuard inference;
    const at::Tensor first = model->features(tokens);
    for (int pass = 0; pass < (GetParam().device.is_cuda() ? 1000 : 20); ++pass) {
      if (!model->features(tokens).equal(first)) return false;
    }
    return true;
  };
  std::future<bool> other = std::async(std::launch::async, repeats_itself, &narrow);
  EXPECT_TRUE(repeats_itself(&wide));
  EXPECT_TRUE(other.get());
}

TEST_P(Backbone, AStateCanBeForked) {
  const c10::NoGradGuard inference;
  for (const models::Config& config : small_configs()) {
    SCOPED_TRACE(config.to_json().dump());
    const Running model(small_model(config), GetParam());
    const at::Tensor prefixes = random_tokens(65), suffixes = random_tokens(20);
    models::TensorState state;
    run(model, prefixes, {{25, kNoState, 1}, {40, kNoState, 0}}, state);
    const at::Tensor forked = run(model, suffixes, {{10, 1}, {10, 1}}, state);
    for (const int64_t start : {0, 10}) {
      const at::Tensor whole =
          run(model, at::cat({prefixes.slice(0, 0, 25), suffixes.narrow(0, start, 10)}), {{35}}, state);
      EXPECT_LT(relative_error(forked.narrow(0, start, 10), whole.slice(0, 25)), tolerance());
    }
  }
}

// The differences are along each gradient, and of the loss that inference's own forward pass gives.
TEST_P(Backbone, GradientsOfTheMlpAndOfBothStrandsMatchFiniteDifferences) {
  if (GetParam().is_bf16()) GTEST_SKIP() << "finite differences need fp32";
  for (const auto& [layers, flips] : {std::pair{1, false}, {2, true}, {3, true}}) {
    const Running model(small_model({.layers = layers,
                                     .width = 10,
                                     .mlp_width = 30,
                                     .bidirectional = true,
                                     .equivariant = true,
                                     .flips_residual = flips}),
                        GetParam());
    const at::Tensor tokens = random_tokens(40), weights = random({40, 16});
    const auto loss = [&] {
      return (model.logits(model.features(tokens, {{31}, {9}})).to(at::kDouble) * weights).sum();
    };
    loss().backward();

    const c10::NoGradGuard inference;
    for (const auto& parameter : model.parameters()) {
      if (!parameter.name.ends_with(".weight") || parameter.name.find("dt_proj") != std::string::npos) continue;
      const at::Tensor gradient = parameter.value.grad(), step = 3e-3 * gradient / gradient.norm();
      const auto loss_after = [&](double steps) {
        parameter.value.add_(step, steps);
        return loss().item<double>();
      };
      const double above = loss_after(1), below = loss_after(-2), norm = gradient.norm().item<double>();
      loss_after(1);
      EXPECT_NEAR((above - below) / 6e-3, norm, 0.02 * norm + 0.01) << parameter.name << " of " << layers << " layers";
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, Backbone, testing::ValuesIn(devices()), testing::PrintToStringParamName());

}  // namespace
}  // namespace dnamamba::test
