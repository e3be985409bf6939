// The sizes that users really run, which have tuned and fused kernels of their own, against reference/.
#include <ATen/ops/randint.h>

#include "models/model.hpp"
#include "tests/models/subject.hpp"

namespace dnamamba::test {
namespace {

class Presets : public OnBackend {
 protected:
  static constexpr int64_t kWidth = 64, kReadLength = 150;

  // The logits of reads laid end to end, from the backbone's weights in the order of its parameters.
  static at::Tensor reference_logits(const models::Model& model, const Tensors& values, const at::Tensor& tokens) {
    std::map<std::string, reference::Weights> mixers;
    reference::Weights others;
    for (size_t i = 0; i < values.size(); ++i) {
      const std::string name = model.backbone_parameters()[i].name;
      const size_t mixer = name.find(".mixer.");
      (mixer == std::string::npos ? others[name] : mixers[name.substr(0, mixer)][name.substr(mixer + 7)]) =
          to_matrix(values[i].reshape({-1, values[i].size(-1)}));
    }
    const at::Tensor table = to_tensor(others.at("backbone.embedding.weight"));
    reference::Matrix residual = to_matrix(table.index_select(0, tokens.cpu()));
    const auto normed = [&](int64_t row, const std::string& norm) {
      const double* x = &residual.values[row * kWidth];
      return reference::rms({x, x + kWidth}, others.at(norm));
    };
    for (const auto& [layer, weights] : mixers) {
      reference::Mixer mixer;
      for (int64_t row = 0; row < residual.rows; ++row) {
        if (row % kReadLength == 0) mixer = reference_mixer(model.config, weights);
        const reference::Vector added = mixer(normed(row, layer + ".norm.weight"));
        for (int64_t i = 0; i < kWidth; ++i) residual.values[row * kWidth + i] += added[i];
      }
    }
    for (int64_t row = 0; row < residual.rows; ++row)
      std::ranges::copy(normed(row, "backbone.norm_f.weight"), residual.values.begin() + row * kWidth);
    return to_tensor(residual).mm(table.t());
  }

  static void check_model(const io::Json& ssm) {
    const Backend& backend = GetParam();
    const Running running({{.layers = 2, .width = kWidth, .ssm = ssm}, models::fresh_weights(1)}, backend);
    const models::Model& model = running.model;
    const at::Tensor tokens =
        at::randint(io::kTokenA, io::kTokenN + 1, {2 * kReadLength}, at::kLong).to(backend.device);
    const auto logits = [&] { return running.logits(running.features(tokens, {2, {kReadLength}})); };
    Tensors values;
    for (const auto& parameter : running.parameters()) values.push_back(parameter.value);
    const at::Tensor expected = reference_logits(model, values, tokens), trained = logits();
    EXPECT_LT(relative_error(trained, expected), backend.is_bf16() ? 2e-2 : 1e-4);
    {
      const c10::NoGradGuard inference;
      EXPECT_LT(relative_error(logits(), expected), backend.is_bf16() ? 2e-2 : 1e-4) << "without gradients";
    }

    // Along its own direction, a gradient's norm is the derivative of the reference's loss.
    const at::Tensor weights = random(trained.sizes());
    (trained * weights).sum().backward();
    for (size_t i = 0; i < values.size(); ++i) {
      constexpr double kStep = 1e-7;
      const at::Tensor gradient = values[i].grad().to(at::kCPU, at::kDouble);
      Tensors moved = values;
      moved[i] = values[i].detach().cpu() + kStep * gradient / gradient.norm();
      const double slope =
          ((reference_logits(model, moved, tokens) - expected) * weights.cpu()).sum().item<double>() / kStep;
      EXPECT_NEAR(gradient.norm().item<double>(), slope, (backend.is_bf16() ? 5e-2 : 1e-3) * slope)
          << model.backbone_parameters()[i].name;
    }
  }

  // The input repeats, so once the first positions are forgotten every cycle must give the reference's last.
  static void check_million_positions(const io::Json& ssm) {
    constexpr int64_t kCycleRows = 4099, kCycles = 256, kWarmUpCycles = 7;
    const c10::NoGradGuard inference;
    const Backend& backend = GetParam();
    const Subject subject(kWidth, ssm, backend, {0, -1});
    if (backend.device.is_cuda() && backend.is_bf16()) {
      ASSERT_TRUE(subject.is_fused()) << "this block is not fused";
    }
    const at::Tensor cycle = random({kCycleRows, kWidth}, 0.05);
    const at::Tensor expected = subject.oracle(subject.inputs(cycle), {(kWarmUpCycles + 1) * kCycleRows}, kCycleRows)
                                    .to(backend.device, at::kFloat);
    for (const bool in_parts : {false, true}) {
      const Case test{.lengths = {kCycles * kCycleRows}, .carries_state = in_parts};
      const at::Tensor added = run(subject, test, cycle.repeat({kCycles, 1}), backend).view({kCycles, -1});
      const at::Tensor errors = (added.slice(0, kWarmUpCycles) - expected.flatten()).norm(2, 1) / expected.norm();
      EXPECT_LT(errors.max().item<double>(), backend.is_bf16() ? 2e-2 : 1e-4) << (in_parts ? "in parts" : "whole");
    }
  }
};

TEST_P(Presets, Mamba1) { check_model(io::Json::object()); }
TEST_P(Presets, Mamba2) { check_model(mamba("Mamba2", 64, 32)); }
TEST_P(Presets, Mamba3) { check_model(mamba("Mamba3", 64, 64)); }
TEST_P(Presets, Mimo) { check_model(mamba("Mamba3", 64, 64, {{"is_mimo", true}})); }
TEST_P(Presets, GatedDeltaNet) { check_model({{"layer", "GatedDeltaNet"}, {"num_heads", 2}, {"head_dim", 32}}); }

TEST_P(Presets, RunWithLittleSharedMemory) {
  if (GetParam().device.is_cpu()) GTEST_SKIP() << "only a GPU has shared memory";
  const SmallCard card;
  for (const io::Json& ssm : {io::Json::object(), mamba("Mamba2", 64, 32), mamba("Mamba3", 64, 64)}) check_model(ssm);
  if (!GetParam().is_bf16()) return;
  EXPECT_TRUE(Subject(128, io::Json::object(), GetParam()).is_fused());
  EXPECT_TRUE(Subject(128, mamba("Mamba2", 64, 32), GetParam()).is_fused());
}

class FarPreset : public Presets {};

TEST_P(FarPreset, Mamba1) { check_million_positions(io::Json::object()); }
TEST_P(FarPreset, Mamba2) { check_million_positions(mamba("Mamba2", 64, 32)); }
TEST_P(FarPreset, Mamba3) { check_million_positions(mamba("Mamba3", 64, 64)); }

INSTANTIATE_TEST_SUITE_P(On, Presets, testing::ValuesIn(devices()), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(On, FarPreset, testing::Values(devices()[0], devices()[3]), testing::PrintToStringParamName());

}  // namespace
}  // namespace dnamamba::test
