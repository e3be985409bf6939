// The Mamba-1 block: residual += out_proj·scan(conv(x), z), where (x, z) = in_proj·norm(residual).

#include "models/blocks/mamba1.hpp"

#include "kernels/causal_conv.hpp"
#include "kernels/selective_scan.hpp"
#include "models/autograd/layers.hpp"
#include "models/blocks/fused_block.hpp"
#include "models/blocks/mixers.hpp"
#include "models/blocks/step_builder.hpp"
#include "models/ops/gemm.hpp"
#include "models/ops/projection.hpp"

namespace dnamamba::models {
namespace {

// What the pass is differentiated by, with the weights laid out as the kernels want them.
struct Inputs {
  at::Tensor residual, conv_state, state, in_proj, conv, x_proj, dt_weight, dt_bias, a, d, out_proj;

  [[nodiscard]] Tensors list() const {
    return {residual, conv_state, state, in_proj, conv, x_proj, dt_weight, dt_bias, a, d, out_proj};
  }
};

// What the backward pass needs. The residual is not among it.
struct Kept {
  Layout layout;
  at::Tensor in_proj, x_proj, out_proj;
  Normed normed;
  Conv conv;
  Scan scan;
  at::Tensor y, sub_chunk_states;

  Tensors operator()(const Tensors& d_outputs) const {
    const at::Tensor d_residual =
        d_outputs[0].defined() ? d_outputs[0].contiguous() : normed.scale.new_zeros(normed.values.sizes());
    const at::Tensor d_mixed = d_residual.to(y.scalar_type());
    const at::Tensor d_xz = y.new_empty({y.size(0), 2 * y.size(1)});
    const Tensors d_x_and_z = d_xz.chunk(2, 1);
    const auto d_scan = scan.backward(layout, sub_chunk_states, gemm(d_mixed, out_proj), d_outputs[2], d_x_and_z[1]);
    gemm_add(d_scan.u, d_scan.selection, x_proj);
    const auto d_conv = conv.backward(layout, d_scan.u, d_outputs[1], d_x_and_z[0]);
    return Inputs{.residual = normalise_backward(normed, gemm(d_xz, in_proj), d_residual),
                  .conv_state = d_conv.conv_state_in,
                  .state = d_scan.state_in,
                  .in_proj = sum_over_rows(d_xz, normed.values),
                  .conv = d_conv.parameters,
                  .x_proj = sum_over_rows(d_scan.selection, scan.u),
                  .dt_weight = d_scan.dt_weight,
                  .dt_bias = d_scan.dt_bias,
                  .a = d_scan.a,
                  .d = d_scan.d,
                  .out_proj = sum_over_rows(d_mixed, y)}
        .list();
  }
};

Pass run_block(const Inputs& in, const Layout& layout, at::ScalarType precision, bool needs_gradient) {
  const auto [u, z, conv_state, normed, x] =
      InProjection{in.residual, in.in_proj, in.conv, in.conv_state}.forward(layout, precision, needs_gradient);
  const Scan scan{u, z, gemm(u, in.x_proj.t()), in.dt_weight, in.dt_bias, in.a, in.d, in.state};

  const at::Tensor y = u.new_empty(u.sizes());
  const Scan::Outputs scanned = scan.forward(layout, y, needs_gradient);
  OutProjection{in.residual, y, in.out_proj}.forward(needs_gradient);
  return {{in.residual, conv_state, scanned.state_out},
          Kept{layout,
               in.in_proj,
               in.x_proj,
               in.out_proj,
               normed,
               {x, in.conv, in.conv_state},
               scan,
               y,
               scanned.sub_chunk_states}};
}

class Mamba1Block : public Block {
 public:
  Mamba1Block(const Config& config, const ParameterScope& scope) {
    const int64_t width = config.width;
    const auto [channels, states, taps, rank] = Mamba1Sizes::of(config);

    const ParameterScope mixer = scope.inside("mixer");
    norm_ = add_norm(scope, "norm", width);
    in_proj_ = add_projection(mixer, "in_proj", 2 * channels, width);
    conv_ = {mixer.inside("conv1d"), channels, taps, ConvWeights::Bias::with};
    x_proj_ = add_projection(mixer, "x_proj", rank + 2 * states, channels);
    dt_weight_ = add_projection(mixer, "dt_proj", channels, rank);
    dt_bias_ = add_step_bias(mixer, "dt_proj.bias", channels);
    a_log_ = add_s4d_real_logs(mixer, channels, states);
    d_ = mixer.add("D", {channels}, Role::exact, constant(1));
    out_proj_ = add_out_projection(mixer, "out_proj", config, channels);
    if (channels == 2 * width && states == kernels::kFusedScanStates) {
      fusion_ = {
          kernels::FusedScanBlock{.projections = {.width = static_cast<int>(width)}, .rank = static_cast<int>(rank)},
          scope.device};
    }
  }

  at::Tensor forward(const at::Tensor& residual, const Layout& layout, at::ScalarType precision,
                     BlockState& state) const override {
    state.resize(2);
    const Inputs in = inputs(residual, state);
    if (fusion_.serves_now(precision)) return run_fused(in, layout, state);
    const Tensors out =
        differentiate(in.list(), [&](bool needs_gradient) { return run_block(in, layout, precision, needs_gradient); });
    state = {out[1], out[2]};
    return out[0];
  }

  [[nodiscard]] Stepper stepper(const at::Tensor& residual, int64_t /*context*/) const override {
    const Inputs in = inputs(residual, BlockState(2));
    StepBuilder builder(residual);
    return builder.finish(kernels::ScanStep{
        builder.projections(in.in_proj, in.out_proj), builder.conv(in.conv), static_cast<int>(in.a.size(0)),
        static_cast<int>(in.dt_weight.size(0)), builder.weights(in.x_proj), builder.weights(in.dt_weight),
        builder.weights(in.dt_bias), builder.weights(in.a), builder.weights(in.d), builder.state(in.a.sizes())});
  }

  [[nodiscard]] BlockMemory memory(at::ScalarType precision) const override {
    const int64_t values = norm_.numel() + 4 * d_.numel() + dt_weight_.size(1) + 2 * a_log_.size(1);
    const int64_t working = values * static_cast<int64_t>(at::elementSize(precision)) + int64_t{sizeof(float)};
    return {fusion_.serves_inference(precision) ? 0 : working,
            working + static_cast<int64_t>(a_log_.nbytes()) / kernels::kSubChunkRows, 2 * working};
  }

 private:
  [[nodiscard]] Inputs inputs(const at::Tensor& residual, const BlockState& state) const {
    return {.residual = residual,
            .conv_state = state[0],
            .state = state[1],
            .in_proj = in_proj_ * norm_,
            .conv = conv_.parameters(),
            .x_proj = x_proj_,
            .dt_weight = dt_weight_.t().contiguous(),
            .dt_bias = dt_bias_,
            .a = a_log_.t().contiguous().exp().neg(),
            .d = d_,
            .out_proj = out_proj_};
  }

  at::Tensor run_fused(const Inputs& in, const Layout& layout, BlockState& state) const {
    FusedCall call(in.residual, layout);
    return call.launch(kernels::FusedScanBlock{
        call.projections(fusion_, in.in_proj, in.out_proj), static_cast<int>(in.dt_weight.size(0)),
        call.weights(in.conv), call.weights(in.x_proj), call.weights(in.dt_weight), call.weights(in.dt_bias),
        call.weights(in.a), call.weights(in.d), call.carry(state[0], {kernels::kConvStateRows, in.a.size(1)}),
        call.carry(state[1], in.a.sizes())});
  }

  Fusion fusion_;
  ConvWeights conv_;

  at::Tensor norm_, in_proj_, x_proj_, dt_weight_, dt_bias_, a_log_, d_, out_proj_;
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
