// Mamba-3 without its rotations, trapezoid or biases, or with Mamba-2's short convolution.
#include <ATen/ops/cat.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/zeros.h>

#include <cmath>

#include "experiments/baselines/makers.hpp"
#include "models/blocks/mamba3.hpp"

namespace dnamamba::models::baselines {
namespace {

struct Mamba3Switches {
  bool no_rotation = false, no_trapezoid = false, convolution = false;
};

class AblatedMamba3Block : public Mamba3Block {
 public:
  AblatedMamba3Block(const Config& config, const ParameterScope& scope, Mamba3Switches switches)
      : Mamba3Block(config, scope) {
    if (switches.no_rotation) {
      kept_rows_ = at::ones({projected_columns_, 1}, scope.device);
      kept_rows_.narrow(0, columns_.turns, sizes_.angles).zero_();
    }
    if (switches.no_trapezoid) {
      // This makes λ 1, which is Euler's rule.
      constexpr float kCertain = 30;
      euler_ = at::zeros({projected_columns_}, scope.device);
      for (const int column : {kernels::kMix, kernels::kNextMix})
        euler_.narrow(0, columns_.steps + column * sizes_.heads, sizes_.heads).fill_(kCertain);
    }
    if (switches.convolution) {
      const Settings settings = config.ssm_settings();
      const int64_t rank = settings.flag("is_mimo") ? settings.size("mimo_rank", 4, 1, kMostMimoRank) : 1;
      const int64_t values = int64_t{sizes_.heads} * sizes_.unpadded_head_size, keys = rank * sizes_.unpadded_states;
      conv_widths_ = {values, keys, keys};
      conv_.emplace(scope.inside("mixer.conv1d"), values + 2 * keys, kernels::kTaps, ConvWeights::Bias::with);
    }
  }

  at::Tensor forward(const at::Tensor& residual, const Layout& layout, at::ScalarType precision,
                     BlockState& state) const override {
    if (only_changes_weights()) return Mamba3Block::forward(residual, layout, precision, state);
    at::Tensor conv_state = conv_ && !state.empty() ? state.back() : at::Tensor();
    Projected in = project_in(residual, in_proj(), conv_parameters(), layout, precision, conv_state);
    if (conv_) in.rest = at::cat({in.convolved, in.rest}, 1);
    if (euler_.defined()) in.rest = in.rest + euler_.to(precision);
    at::Tensor out = mix(in, layout, state);
    if (conv_state.defined()) state.push_back(conv_state);
    return out;
  }

  [[nodiscard]] Stepper stepper(const at::Tensor& residual, int64_t context) const override {
    // NOLINTNEXTLINE(bugprone-parent-virtual-call): that one refuses, as the single step has no such parts
    return only_changes_weights() ? Mamba3Block::stepper(residual, context) : Block::stepper(residual, context);
  }

  [[nodiscard]] BlockMemory memory(at::ScalarType precision) const override {
    const BlockMemory plain = Mamba3Block::memory(precision);
    if (only_changes_weights()) return plain;
    const int64_t copies = 3 * projected_columns_ * static_cast<int64_t>(at::elementSize(precision));
    return {plain.kept + copies, plain.kept + copies, plain.backward + copies};
  }

 private:
  [[nodiscard]] bool only_changes_weights() const { return !conv_ && !euler_.defined(); }

  [[nodiscard]] at::Tensor in_proj() const override {
    return kept_rows_.defined() ? Mamba3Block::in_proj() * kept_rows_ : Mamba3Block::in_proj();
  }

  // The checkpoint has x, B and C, and the projection C, B and x.
  [[nodiscard]] at::Tensor conv_parameters() const {
    if (!conv_) return {};
    const Tensors stored = conv_->parameters().split_with_sizes(conv_widths_, 1);
    return at::cat({keys_(stored[2], 1), keys_(stored[1], 1), channels_(stored[0], 1)}, 1);
  }

  std::optional<ConvWeights> conv_;
  std::vector<int64_t> conv_widths_;
  at::Tensor kept_rows_, euler_;
};

bool is_key_bias(const std::string& name) { return name.ends_with(".B_bias") || name.ends_with(".C_bias"); }

}  // namespace

std::unique_ptr<Block> make_ablated_mamba3_block(const Config& config, const ParameterScope& scope) {
  Config plain = config;
  const Mamba3Switches switches{take_switch(plain, "no_rotation"), take_switch(plain, "no_trapezoid"),
                                take_switch(plain, "convolution")};
  const bool no_bias = take_switch(plain, "no_bias"), unit_steps = take_switch(plain, "unit_steps");
  if (plain.ssm == config.ssm) return make_mamba3_block(config, scope);

  const WeightSource source = [&](const std::string& name, at::IntArrayRef shape, const Initialiser& fill) {
    if (no_bias && is_key_bias(name)) return at::zeros(shape);
    // Δ then starts at 1, so that the rotations start large.
    return scope.source(name, shape,
                        unit_steps && name.ends_with(".dt_bias") ? constant(std::log(std::expm1(1.0))) : fill);
  };
  auto block = std::make_unique<AblatedMamba3Block>(
      plain, ParameterScope{source, scope.device, scope.list, scope.prefix, scope.rename}, switches);
  // Biases that are not listed are neither trained nor stored, so they stay zero.
  std::erase_if(scope.list, [&](const Parameter& parameter) {
    if (!no_bias || !is_key_bias(parameter.name)) return false;
    parameter.value.requires_grad_(false);
    return true;
  });
  return block;
}

}  // namespace dnamamba::models::baselines
