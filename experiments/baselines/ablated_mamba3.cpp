// Mamba-3 without its rotations, trapezoid or biases, or with Mamba-2's short convolution.
#include <ATen/ops/cat.h>

#include <cmath>

#include "experiments/baselines/makers.hpp"
#include "models/autograd/blocks_backward.hpp"
#include "models/autograd/libtorch.hpp"
#include "models/blocks/mamba3.hpp"
#include "models/weights/usual_parameters.hpp"

namespace dnamamba::models::baselines {
namespace {

struct Mamba3Switches {
  bool no_rotation = false, no_trapezoid = false, convolution = false;
};

class AblatedMamba3Block : public Mamba3Block {
 public:
  AblatedMamba3Block(const Config& config, const ParameterScope& scope, Mamba3Switches switches)
      : Mamba3Block(config, scope) {
    const kernels::SsdSizes& sizes = ssd_.sizes;
    if (switches.no_rotation) {
      const int64_t after = ssd_.columns.turns + sizes.angles;
      Derivation& in_proj = scope.derived[in_.weight].derivation;
      in_proj = in_proj.with_rows(
          IndexMap().add_unpadded(0, ssd_.columns.turns).pad_to(after).add_unpadded(after, projected_columns_ - after));
    }
    if (switches.no_trapezoid) {
      // This makes λ 1, which is Euler's rule.
      constexpr float kCertain = 30;
      std::vector<float> added(projected_columns_);
      for (const int64_t group : {kernels::kMix, kernels::kNextMix})
        std::fill_n(added.begin() + ssd_.columns.steps + group * sizes.heads, sizes.heads, kCertain);
      euler_ = scope.derive(Derivation::constant(1, projected_columns_, added));
    }
    if (switches.convolution) {
      const Settings settings = config.ssm_settings();
      const int64_t rank = settings.flag("is_mimo") ? settings.size("mimo_rank", 4, 1, kMostMimoRank) : 1;
      const int64_t values = int64_t{sizes.heads} * sizes.unpadded_head_size, keys = rank * sizes.unpadded_states;
      // The checkpoint has x, B and C, and the projection C, B and x.
      in_.filters = scope.derive(
          add_convolution(scope.inside("mixer.conv1d"), values + 2 * keys, kernels::kTaps, Bias::with)
              .with_columns(
                  IndexMap().add(values + keys, 1, 0, keys_).add(values, 1, 0, keys_).add(0, 1, 0, channels_)));
    }
  }

  // The convolution's state follows the plain block's.
  void forward(const Context& context, const Array& residual, BlockState& state, Saved* saved) const override {
    if (only_changes_weights()) return Mamba3Block::forward(context, residual, state, saved);
    state.resize(kStateParts + 1);
    const InProjection::Outputs in = in_.forward(context, residual, state[kStateParts], saved != nullptr);
    at::Tensor projected = as_tensor(in.rest);
    with_our_exceptions([&] {
      if (in_.filters) projected = at::cat({as_tensor(in.u), projected}, 1);
      if (euler_) projected.add_(as_tensor(context.values(*euler_)).to(projected.scalar_type()));
    });
    const Mamba3Saved kept = mix(context, residual, {.rest = as_array(projected)}, state, saved != nullptr);
    if (saved == nullptr) return;

    *saved = OwnBackward(
        [in, kept](const BackwardContext& backward_context, const at::Tensor& d_residual, Tensors& d_state) {
          d_state.resize(kStateParts + 1);
          at::Tensor d_conv_state = d_state[kStateParts];
          const at::Tensor d_projected = mamba3_mix_backward(backward_context, kept, d_residual, d_state);
          const InGradients d_in(backward_context.layout.arena(), in, d_projected.slice(1, 0, in.u.columns),
                                 d_projected.slice(1, in.u.columns));
          at::Tensor d_before = backward(backward_context, in, d_in, d_conv_state, d_residual);
          d_state.push_back(d_conv_state);
          return d_before;
        });
  }

  [[nodiscard]] Stepper stepper(const StepContext& context) const override {
    // NOLINTNEXTLINE(bugprone-parent-virtual-call): Block::stepper throws, as the step kernel lacks these parts
    return only_changes_weights() ? Mamba3Block::stepper(context) : Block::stepper(context);
  }

  [[nodiscard]] BlockMemory memory(Arena& arena, Precision precision) const override {
    const BlockMemory plain = Mamba3Block::memory(arena, precision);
    if (only_changes_weights()) return plain;
    const int64_t copies = 3 * projected_columns_ * bytes_of(precision);
    return {plain.kept + copies, plain.kept + copies, plain.backward + copies};
  }

  [[nodiscard]] std::optional<kernels::ScheduleRule> fusion(Arena& arena, Precision precision) const override {
    return only_changes_weights() ? Mamba3Block::fusion(arena, precision) : std::nullopt;
  }

 private:
  [[nodiscard]] bool only_changes_weights() const { return !in_.filters && !euler_; }

  std::optional<WeightId> euler_;
};

}  // namespace

std::unique_ptr<Block> make_ablated_mamba3_block(const Config& config, const ParameterScope& scope) {
  Config plain = config;
  const Mamba3Switches switches{take_switch(plain, "no_rotation"), take_switch(plain, "no_trapezoid"),
                                take_switch(plain, "convolution")};
  const bool no_bias = take_switch(plain, "no_bias"), unit_steps = take_switch(plain, "unit_steps");
  if (plain.ssm == config.ssm) return make_mamba3_block(config, scope);

  const Declare declare = [&](ParameterSpec spec) {
    if (no_bias && (spec.name.ends_with(".B_bias") || spec.name.ends_with(".C_bias")))
      return Derivation::zeros(spec.shape[0], spec.shape[1] * spec.shape[2]);
    // Δ then starts at 1, so that the rotations start large.
    if (unit_steps && spec.name.ends_with(".dt_bias")) spec.start = constant(std::log(std::expm1(1.0)));
    return scope.declare(std::move(spec));
  };
  return std::make_unique<AblatedMamba3Block>(plain, ParameterScope{declare, scope.derived, scope.prefix}, switches);
}

}  // namespace dnamamba::models::baselines
