// The Mamba-1 block: residual += out_proj·scan(conv(x), z), where (x, z) = in_proj·norm(residual).

#include "models/blocks/mamba1.hpp"

#include "models/blocks/fused_block.hpp"
#include "models/blocks/mixers.hpp"
#include "models/blocks/saved.hpp"
#include "models/blocks/step_builder.hpp"
#include "models/weights/usual_parameters.hpp"

namespace dnamamba::models {
namespace {

class Mamba1Block : public Block {
 public:
  Mamba1Block(const Config& config, const ParameterScope& scope)
      : width_(config.width), sizes_(Mamba1Sizes::of(config)) {
    const auto [channels, states, taps, rank] = sizes_;
    const ParameterScope mixer = scope.inside("mixer");
    const Derivation norm = add_norm(scope, "norm", width_);
    in_.weight = scope.derive(add_projection(mixer, "in_proj", 2 * channels, width_).scaled_by(norm), Use::gemm);
    in_.filters = scope.derive(add_convolution(mixer.inside("conv1d"), channels, taps, Bias::with));
    scan_.x_proj = scope.derive(add_projection(mixer, "x_proj", rank + 2 * states, channels), Use::gemm);
    scan_.dt_weight = scope.derive(add_projection(mixer, "dt_proj", channels, rank).transposed());
    scan_.dt_bias = scope.derive(add_step_bias(mixer, "dt_proj.bias", channels));
    scan_.a = scope.derive(add_s4d_real_logs(mixer, channels, states).transposed().negative_exp());
    scan_.d = scope.derive(mixer.add("D", {channels}, Role::exact, constant(1)));
    out_.weight = scope.derive(add_out_projection(mixer, "out_proj", config, channels), Use::gemm);
  }

  void forward(const Context& context, const Array& residual, BlockState& state, Saved* saved) const override {
    state.resize(2);
    const bool saves = saved != nullptr;
    if (const auto rule = saves ? std::nullopt : fusion(context.arena(), context.precision)) {
      FusedCall call(context);
      return call.launch(
          kernels::FusedScanBlock{call.projections(*rule, residual, in_, out_), static_cast<int>(sizes_.rank),
                                  context.floats(in_.filters), context.floats(scan_.x_proj),
                                  context.floats(scan_.dt_weight), context.floats(scan_.dt_bias),
                                  context.floats(scan_.a), context.floats(scan_.d),
                                  call.carry(state[0], kernels::kConvStateRows * sizes_.channels),
                                  call.carry(state[1], sizes_.states * sizes_.channels)},
          in_);
    }

    const InProjection::Outputs in = in_.forward(context, residual, state[0], saves);
    const Scan scan{in.u,
                    in.rest,
                    context.multiplied(in.u, scan_.x_proj),
                    context.values(scan_.dt_weight),
                    context.values(scan_.dt_bias),
                    context.values(scan_.a),
                    context.values(scan_.d),
                    state[1]};
    const Array y = context.arena().array(in.u.type, in.u.rows, in.u.columns);
    const Scan::Outputs scanned = scan.forward(context.layout, y, saves);
    state[1] = scanned.state_out;
    const OutProjection::Outputs out = out_.forward(context, residual, y);
    if (saves) *saved = Mamba1Saved{in, scan_, scan, scanned.sub_chunk_states, out};
  }

  [[nodiscard]] Stepper stepper(const StepContext& context) const override {
    StepBuilder builder(context);
    return builder.finish(kernels::ScanStep{
        builder.projections(context.weights[in_.weight], out_.weight), builder.conv(builder.values(*in_.filters)),
        static_cast<int>(sizes_.states), static_cast<int>(sizes_.rank), builder.floats(scan_.x_proj),
        builder.floats(scan_.dt_weight), builder.floats(scan_.dt_bias), builder.floats(scan_.a),
        builder.floats(scan_.d), builder.state(sizes_.states * sizes_.channels)});
  }

  [[nodiscard]] BlockMemory memory(Arena& arena, Precision precision) const override {
    const auto [channels, states, taps, rank] = sizes_;
    const int64_t working = (width_ + 4 * channels + rank + 2 * states) * bytes_of(precision) + bytes_of(Type::fp32);
    const int64_t recomputed = recomputed_x_bytes(arena.device(), precision, width_, channels);
    return {fusion(arena, precision) ? 0 : working,
            working - recomputed + states * channels * bytes_of(Type::fp32) / kernels::kSubChunkRows, 2 * working};
  }

  [[nodiscard]] std::optional<kernels::ScheduleRule> fusion(Arena& arena, Precision precision) const override {
    if (sizes_.channels != 2 * width_ || sizes_.states != kernels::kFusedScanStates) return std::nullopt;
    return fused_rule(kernels::FusedScanBlock{{.width = static_cast<int>(width_)}, static_cast<int>(sizes_.rank)},
                      arena, precision);
  }

 private:
  int64_t width_;
  Mamba1Sizes sizes_;
  InProjection in_;
  ScanWeights scan_;
  OutProjection out_;
};

}  // namespace

Mamba1Sizes Mamba1Sizes::of(const Config& config) {
  const Settings settings = config.ssm_settings();
  // Those from dt_min on only start the weights or choose mamba_ssm's kernels.
  settings.allow_only({"layer", "expand", "d_state", "d_conv", "dt_rank", "dt_min", "dt_max", "dt_init", "dt_scale",
                       "dt_init_floor", "use_fast_path"},
                      {{"bias", false}, {"conv_bias", true}});
  return {.channels = config.width * settings.size("expand", 2, 1, kMostExpansion),
          .states = settings.size("d_state", 16, 1, kernels::kMaxScanStates),
          .taps = settings.size("d_conv", kernels::kTaps, 1, kernels::kTaps),
          .rank = settings.size("dt_rank", kernels::ceil_div(config.width, 16), 1, kernels::kMaxScanRank)};
}

std::unique_ptr<Block> make_mamba1_block(const Config& config, const ParameterScope& scope) {
  return std::make_unique<Mamba1Block>(config, scope);
}

}  // namespace dnamamba::models
