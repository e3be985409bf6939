// The single-step kernels against the kernels of whole sequences.
#include "models/sampler.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/tensor.h>

#include "io/sequence/bases.hpp"
#include "kernels/cpu/paired_gemm.hpp"
#include "tests/support/files.hpp"
#include "tests/support/models.hpp"
#include "tests/support/tensors.hpp"

namespace dnamamba::test {
namespace {

class Stepping : public OnBackend {
 protected:
  // With no two of its exact parameters equal, so that none can stand in for another.
  static Running varied_model(const models::Config& config) {
    models::Model model = small_model(config);
    for (const auto& parameter : model.parameters()) tensor_of(parameter).mul_(1 + random(parameter.shape, 0.1).cpu());
    return Running(std::move(model), GetParam());
  }

  static std::vector<uint8_t> draw_round(models::Sampler& sampler, const at::Tensor& uniform) {
    return sampler.draw_round({uniform.data_ptr<float>(), static_cast<size_t>(uniform.numel())});
  }

  static at::Tensor features(const Running& model, const at::Tensor& tokens, models::TensorState& state) {
    const std::vector<kernels::Sequence> one{{tokens.numel(), kernels::kNoState, 0}};
    return model.features(tokens, model.layout(one), state);
  }

  // [positions, sequences, width], from tokens [positions, sequences]. The last sequence starts from the state.
  static at::Tensor in_steps(const Running& model, const at::Tensor& tokens, const models::TensorState& state,
                             int64_t context, kernels::Precision precision = kernels::Precision::fp32) {
    const at::Tensor residual = random({tokens.size(1), model.model.config.width});
    const models::PreparedModel prepared(model.model, GetParam().arena(), precision);
    const auto steppers =
        model.model.backbone().steppers({prepared.backbone_weights(), prepared.arena, as_array(residual), context});
    for (size_t i = 0; i < state.size(); ++i) steppers[i].resume(models::as_arrays(state[i]), tokens.size(1) - 1, 1);
    models::Tensors results;
    for (const at::Tensor& position : tokens.unbind()) {
      residual.copy_(model.parameters()[0].value.index_select(0, position));
      for (const models::Stepper& stepper : steppers) stepper.step();
      results.push_back(as_tensor(normalise(prepared.arena, as_array(residual), kernels::Precision::fp32).values));
    }
    return at::stack(results);
  }

 private:
  c10::NoGradGuard inference_;
};

TEST_P(Stepping, AgreesWithWholeSequencesFromNothingAndAfterAPrompt) {
  std::vector<models::Config> configs = small_configs();
  for (const models::Mixer& mixer : models::mixers()) {
    if (!mixer.streams) continue;
    configs.push_back({.layers = 1, .width = 128, .ssm = mixer.fresh_settings(128, 1024)});
    configs.back().ssm["layer"] = mixer.layer_name;
  }
  for (const models::Config& config : configs) {
    SCOPED_TRACE(config.to_json().dump());
    const Running model = varied_model(config);
    const at::Tensor prompt = random_tokens(37), tokens = random_tokens(100).view({50, 2});
    models::TensorState state, unused;
    features(model, prompt, state);
    const at::Tensor stepped = in_steps(model, tokens, state, 100);
    EXPECT_LT(relative_error(stepped.select(1, 0), features(model, tokens.select(1, 0), unused)), 2e-5);
    EXPECT_LT(relative_error(stepped.select(1, 1),
                             features(model, at::cat({prompt, tokens.select(1, 1)}), unused).slice(0, 37)),
              2e-5);
  }
}

// A GPU has other tiles for many sequences.
TEST_P(Stepping, GivesASequenceTheSameBitsAmongAnyNumber) {
  for (const char* layer : {"Mamba2", "Mamba3"}) {
    const Running model = varied_model({.layers = 2, .width = 64, .ssm = {{"layer", layer}, {"d_state", 64}}});
    const at::Tensor tokens = random_tokens(6 * int64_t{211}).view({6, -1}), all = in_steps(model, tokens, {}, 10);
    for (const int64_t sequence : {0, 47, 210})
      EXPECT_TRUE(all.narrow(1, sequence, 1).equal(in_steps(model, tokens.narrow(1, sequence, 1), {}, 10))) << layer;
  }
}

TEST_P(Stepping, TakesRoundedWeightsOnACpu) {
  if (GetParam().device.is_cuda()) GTEST_SKIP() << "a GPU's steps are always fp32";
  const Running model = varied_model({.layers = 2, .width = 64, .ssm = {{"layer", "Mamba2"}, {"d_state", 64}}});
  const at::Tensor tokens = random_tokens(40).view({-1, 2}), exact = in_steps(model, tokens, {}, 10);
  for (const auto& [precision, most] : {std::pair(kernels::Precision::int16, 1e-3), {kernels::Precision::bf16, 2e-2}}) {
    const double error = relative_error(in_steps(model, tokens, {}, 10, precision), exact);
    EXPECT_LT(error, most);
    EXPECT_EQ(error > 0, kernels::cpu::best_unit(precision).has_value());
  }
}

TEST_P(Stepping, AttentionSeesExactlyItsContext) {
  models::Config config = small_configs().back();
  config.layers = 1;
  const Running model = varied_model(config);
  const at::Tensor tokens = random_tokens(30);
  models::TensorState state, unused;
  features(model, tokens.slice(0, 0, 11), state);
  const at::Tensor stepped = in_steps(model, tokens.slice(0, 11).unsqueeze(1), state, 8);
  for (int64_t t = 11; t < 30; ++t)
    EXPECT_LT(relative_error(stepped[t - 11][0], features(model, tokens.slice(0, t - 7, t + 1), unused)[-1]), 2e-5)
        << t;
}

TEST_P(Stepping, EachDrawFallsInItsBasesShareOfTheProbability) {
  const Running model = varied_model(small_configs()[3]);
  for (const models::Sampling sampling : {models::Sampling{}, {0.3, 4}, {2.5, 2}, {1, 1}}) {
    constexpr int64_t kSequences = 5, kSteps = 8;
    const models::PreparedModel prepared = model.prepared();
    models::Sampler sampler(prepared, kSequences, 100, kSteps, sampling);
    sampler.start(0, kSequences, {}, io::kTokenN);
    const at::Tensor draws = at::rand({3 * kSteps, kSequences});
    draws[3].fill_(0);
    draws[4].fill_(1);
    models::Tensors rounds;
    for (const at::Tensor& round : draws.split(kSteps))
      rounds.push_back(at::tensor(draw_round(sampler, round)).view(round.sizes()));
    const at::Tensor choices = at::cat(rounds).to(at::kLong);

    for (int64_t i = 0; i < kSequences; ++i) {
      const at::Tensor chosen = choices.select(1, i).unsqueeze(1), drawn = draws.select(1, i).unsqueeze(1);
      const at::Tensor tokens =
          at::cat({choices.new_full({1}, io::kTokenN), chosen.flatten().slice(0, 0, -1) + io::kTokenA});
      models::TensorState state;
      const at::Tensor logits =
          model.logits(features(model, tokens.to(GetParam().device), state)).narrow(1, io::kTokenA, 4).cpu();
      const at::Tensor least = std::get<0>(logits.topk(sampling.top_k, 1)).slice(1, -1);
      const at::Tensor shares = (logits / sampling.temperature).masked_fill(logits < least, -1e30).softmax(1);
      const at::Tensor share = shares.gather(1, chosen), end = shares.cumsum(1).gather(1, chosen);
      EXPECT_TRUE(((share > 0) & (drawn > end - share - 1e-4) & (drawn < end + 1e-4)).all().item<bool>())
          << "temperature " << sampling.temperature << ", sequence " << i;
    }
  }
}

TEST_P(Stepping, UnusableWeightsAreAnError) {
  const Running model = varied_model(small_configs()[2]);
  model.parameters().back().value.fill_(std::numeric_limits<float>::quiet_NaN());
  const models::PreparedModel prepared = model.prepared();
  models::Sampler sampler(prepared, 1, 10, 2, {});
  sampler.start(0, 1, {}, io::kTokenA);
  EXPECT_THAT(error_of([&] { draw_round(sampler, at::rand({2, 1})); }), testing::HasSubstr("NaN"));
}

INSTANTIATE_TEST_SUITE_P(On, Stepping, testing::Values(devices()[0], devices()[2]), testing::PrintToStringParamName());

}  // namespace
}  // namespace dnamamba::test
