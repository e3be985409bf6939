// The Mamba-2 block, with one B and C for all heads.
#include <cmath>
#include <utility>

#include "models/blocks/fused_block.hpp"
#include "models/blocks/mixers.hpp"
#include "models/blocks/saved.hpp"
#include "models/blocks/step_builder.hpp"
#include "models/ops/operands.hpp"
#include "models/weights/usual_parameters.hpp"

namespace dnamamba::models {
namespace {

class Mamba2Block : public Block {
 public:
  Mamba2Block(const Config& config, const ParameterScope& scope) : width_(config.width) {
    const Settings settings = config.ssm_settings();
    // Those from chunk_size on only start the weights or choose mamba_ssm's kernels.
    settings.allow_only({"layer", "d_state", "headdim", "expand", "d_conv", "chunk_size", "dt_min", "dt_max",
                         "dt_init_floor", "A_init_range", "conv_init", "use_mem_eff_path", "sequence_parallel"},
                        {{"ngroups", 1},
                         {"bias", false},
                         {"conv_bias", true},
                         {"d_ssm", nullptr},
                         {"D_has_hdim", false},
                         {"rmsnorm", true},
                         {"norm_before_gate", false}});
    const kernels::SsdSizes& sizes = ssd_.sizes = mamba_ssd_sizes(kernels::Rule::mamba2, config);
    const int64_t heads = sizes.heads, head_size = sizes.unpadded_head_size, states = sizes.unpadded_states;
    const int64_t channels = heads * head_size, convolved = channels + 2 * states;

    const ParameterScope mixer = scope.inside("mixer");
    const Derivation norm = add_norm(scope, "norm", width_);
    const Derivation in_proj = add_projection(mixer, "in_proj", channels + convolved + heads, width_);
    const Derivation conv = add_convolution(mixer.inside("conv1d"), convolved,
                                            settings.size("d_conv", kernels::kTaps, 1, kernels::kTaps), Bias::with);
    ssd_.per_head =
        scope.derive(Derivation::stacked({add_step_bias(mixer, "dt_bias", heads), add_decay_logs(mixer, heads),
                                          mixer.add("D", {heads}, Role::exact, constant(1))}));
    const Derivation out_norm = add_norm(mixer, "norm", channels);
    const Derivation out_proj = add_out_projection(mixer, "out_proj", config, channels);

    // The checkpoint has z, x, B, C and dt. We take x, B and C, which are convolved, apart from z and dt.
    const IndexMap by_head = IndexMap::padded_groups(heads, head_size);
    const IndexMap x_b_c = IndexMap(by_head).add(channels, states).add(channels + states, states);
    const IndexMap all = IndexMap().add(channels, 1, 0, x_b_c).add(0, 1, 0, by_head).add(channels + convolved, heads);
    in_ = {scope.derive(in_proj.scaled_by(norm).with_rows(all), Use::gemm), scope.derive(conv.with_columns(x_b_c))};
    ssd_.columns = {.q = by_head.size() + sizes.states,
                    .k = by_head.size(),
                    .v = 0,
                    .z = x_b_c.size(),
                    .steps = x_b_c.size() + by_head.size()};
    // The norm's mean counts the padding too, which these two factors undo.
    const float share = static_cast<float>(head_size) / static_cast<float>(sizes.head_size);
    step_out_proj_ =
        scope.derive(out_proj.scaled_by(out_norm).with_columns(by_head), share < 1 ? Use::values : Use::gemm);
    out_ = {step_out_proj_, kernels::kNormEpsilon * share};
    if (share < 1)
      out_.weight = scope.derive(scope.derived[step_out_proj_].derivation.scaled_by(std::sqrt(share)), Use::gemm);
  }

  void forward(const Context& context, const Array& residual, BlockState& state, Saved* saved) const override {
    state.resize(2);
    const bool saves = saved != nullptr;
    const int64_t conv_size = int64_t{kernels::kConvStateRows} * ssd_.columns.z;
    FusedCall call(context);
    if (context.weights[in_.weight].packed.data != nullptr && context.arena().device().is_cpu() &&
        kernels::cpu::fills_threads(context.layout.packing())) {
      return kernels::cpu::run(
          kernels::CpuMamba2Block{packing_of(context.layout, residual), floats_of(residual, residual.rows * width_),
                                  context.weights[in_.weight].packed, context.weights[out_.weight].packed,
                                  *out_.norm_epsilon, ssd_.sizes, ssd_.columns, ssd_.parameters(context.weights),
                                  context.floats(in_.filters), call.carry(state[0], conv_size),
                                  call.carry(state[1], ssd_.sizes.state_size())},
          {});
    }
    if (const auto rule = saves ? std::nullopt : fusion(context.arena(), context.precision)) {
      return call.launch(
          kernels::FusedSsdBlock{call.projections(*rule, residual, in_, out_), ssd_.sizes, ssd_.columns,
                                 ssd_.parameters(context.weights), context.floats(in_.filters),
                                 call.carry(state[0], conv_size), call.carry(state[1], ssd_.sizes.state_size())},
          in_);
    }

    const InProjection::Outputs in = in_.forward(context, residual, state[0], saves);
    SsdOperator::Call ssd = ssd_.forward(context, {in.u, in.rest}, state[1], saves);
    const OutProjection::Outputs out = out_.forward(context, residual, std::exchange(ssd.y, {}));
    if (saves) *saved = Mamba2Saved{in, ssd, out};
  }

  [[nodiscard]] Stepper stepper(const StepContext& context) const override {
    StepBuilder builder(context);
    return builder.finish(kernels::SsdStep{
        builder.projections(context.weights[in_.weight], step_out_proj_), builder.conv(builder.values(*in_.filters)),
        ssd_.sizes, ssd_.parameters(context.weights), ssd_.columns, builder.state(ssd_.sizes.state_size())});
  }

  [[nodiscard]] BlockMemory memory(Arena& arena, Precision precision) const override {
    const int64_t projected = ssd_.columns.steps + padded(ssd_.sizes.heads), convolved = ssd_.columns.z;
    const int64_t kept = bytes_of(precision) * (width_ + projected + convolved + ssd_.sizes.channels() + 4);
    const int64_t recomputed = recomputed_x_bytes(arena.device(), precision, width_, convolved);
    return {fusion(arena, precision) ? kernels::group_sums_bytes(width_)
                                     : kept + bytes_of(precision) * ssd_.sizes.channels(),
            kept - recomputed + ssd_.kept_bytes(arena.device(), precision),
            kept + ssd_.backward_bytes(arena.device(), precision)};
  }

  [[nodiscard]] std::optional<kernels::ScheduleRule> fusion(Arena& arena, Precision precision) const override {
    return fused_rule(kernels::FusedSsdBlock{{.width = static_cast<int>(width_)}, ssd_.sizes}, arena, precision);
  }

 private:
  int64_t width_;
  InProjection in_;
  SsdOperator ssd_;
  OutProjection out_;
  WeightId step_out_proj_ = 0;  // the single step's norm leaves the padding out
};

}  // namespace

std::unique_ptr<Block> make_mamba2_block(const Config& config, const ParameterScope& scope) {
  return std::make_unique<Mamba2Block>(config, scope);
}

}  // namespace dnamamba::models
