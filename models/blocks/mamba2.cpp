// The Mamba-2 block, with one B and C for all heads.
#include <ATen/ops/stack.h>

#include <cmath>

#include "kernels/rms_norm.hpp"
#include "models/autograd/index_map.hpp"
#include "models/autograd/layers.hpp"
#include "models/autograd/ssd.hpp"
#include "models/blocks/fused_block.hpp"
#include "models/blocks/mixers.hpp"
#include "models/blocks/step_builder.hpp"

namespace dnamamba::models {
namespace {

class Mamba2Block : public Block {
 public:
  Mamba2Block(const Config& config, const ParameterScope& scope) {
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
    sizes_ = mamba_ssd_sizes(kernels::Rule::mamba2, config);
    const int64_t heads = sizes_.heads, head_size = sizes_.unpadded_head_size, states = sizes_.unpadded_states;
    const int64_t channels = heads * head_size, convolved = channels + 2 * states;

    const ParameterScope mixer = scope.inside("mixer");
    norm_ = add_norm(scope, "norm", config.width);
    in_proj_ = add_projection(mixer, "in_proj", channels + convolved + heads, config.width);
    conv_ = {mixer.inside("conv1d"), convolved, settings.size("d_conv", kernels::kTaps, 1, kernels::kTaps),
             ConvWeights::Bias::with};
    dt_bias_ = add_step_bias(mixer, "dt_bias", heads);
    a_log_ = add_decay_logs(mixer, heads);
    d_ = mixer.add("D", {heads}, Role::exact, constant(1));
    out_norm_ = add_norm(mixer, "norm", channels);
    out_proj_ = add_out_projection(mixer, "out_proj", config, channels);

    // The checkpoint has z, x, B, C and dt. We take x, B and C, which are convolved, apart from z and dt.
    const IndexMap by_head = IndexMap().add(0, heads, head_size, IndexMap().add(0, head_size));
    const IndexMap x_b_c = IndexMap(by_head).add(channels, states).add(channels + states, states);
    const IndexMap all = IndexMap().add(channels, 1, 0, x_b_c).add(0, 1, 0, by_head).add(channels + convolved, heads);
    channels_ = {by_head, channels, scope.device};
    convolved_ = {x_b_c, convolved, scope.device};
    projected_ = {all, in_proj_.size(0), scope.device};
    columns_ = {.q = by_head.size() + sizes_.states,
                .k = by_head.size(),
                .v = 0,
                .z = x_b_c.size(),
                .steps = x_b_c.size() + by_head.size()};
    fusion_ = {kernels::FusedSsdBlock{{.width = static_cast<int>(config.width)}, sizes_}, scope.device};
  }

  at::Tensor forward(const at::Tensor& residual, const Layout& layout, at::ScalarType precision,
                     BlockState& state) const override {
    state.resize(2);
    if (fusion_.serves_now(precision)) return run_fused(residual, layout, state);
    const Projected in = project_in(residual, in_proj(), conv(), layout, precision, state[0]);
    const at::Tensor y = heads().run({in.convolved, in.rest}, layout, state[1]);
    // The norm's mean counts the padding too, which these two factors undo.
    const float share = static_cast<float>(sizes_.unpadded_head_size) / static_cast<float>(sizes_.head_size);
    return project_out(in.residual, y, share < 1 ? out_proj() * std::sqrt(share) : out_proj(),
                       kernels::kNormEpsilon * share);
  }

  [[nodiscard]] Stepper stepper(const at::Tensor& residual, int64_t /*context*/) const override {
    StepBuilder builder(residual);
    return builder.finish(kernels::SsdStep{builder.projections(in_proj(), out_proj()),
                                           builder.conv(conv()),
                                           sizes_,
                                           {builder.weights(heads().per_head)},
                                           columns_,
                                           builder.state({sizes_.channels(), sizes_.states})});
  }

  [[nodiscard]] BlockMemory memory(at::ScalarType precision) const override {
    const auto element = static_cast<int64_t>(at::elementSize(precision));
    const int64_t projected = columns_.steps + padded(sizes_.heads), convolved = columns_.z;
    const int64_t kept = element * (norm_.numel() + projected + convolved + sizes_.channels() + 4);
    return {fusion_.serves_inference(precision) ? 0 : kept + element * sizes_.channels(),
            kept + SsdOperator::kept_bytes(sizes_, d_.device(), precision),
            kept + SsdOperator::backward_bytes(sizes_, precision)};
  }

 private:
  [[nodiscard]] at::Tensor in_proj() const { return projected_(in_proj_ * norm_, 0); }
  [[nodiscard]] at::Tensor conv() const { return convolved_(conv_.parameters(), 1); }
  [[nodiscard]] at::Tensor out_proj() const { return channels_(out_proj_ * out_norm_, 1); }
  [[nodiscard]] SsdOperator heads() const { return {sizes_, columns_, at::stack({dt_bias_, a_log_, d_})}; }

  at::Tensor run_fused(const at::Tensor& residual, const Layout& layout, BlockState& state) const {
    FusedCall call(residual, layout);
    return call.launch(kernels::FusedSsdBlock{call.projections(fusion_, in_proj(), out_proj()),
                                              sizes_,
                                              columns_,
                                              {call.weights(heads().per_head)},
                                              call.weights(conv()),
                                              call.carry(state[0], {kernels::kConvStateRows, columns_.z}),
                                              call.carry(state[1], {sizes_.channels(), sizes_.states})});
  }

  Fusion fusion_;
  kernels::SsdSizes sizes_;
  kernels::SsdColumns columns_;
  Rearrangement channels_, convolved_, projected_;
  ConvWeights conv_;
  at::Tensor norm_, in_proj_, dt_bias_, a_log_, d_, out_norm_, out_proj_;
};

}  // namespace

std::unique_ptr<Block> make_mamba2_block(const Config& config, const ParameterScope& scope) {
  return std::make_unique<Mamba2Block>(config, scope);
}

}  // namespace dnamamba::models
