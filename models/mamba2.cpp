// The Mamba-2 block, with one B and C for all heads.
#include <ATen/ops/silu.h>
#include <ATen/ops/softplus.h>

#include "kernels/causal_conv.hpp"
#include "models/layers.hpp"
#include "models/matrix_state.hpp"

namespace dnamamba::models {
namespace {

class Mamba2Block : public Block {
 public:
  Mamba2Block(const Config& config, const ParameterScope& scope) {
    const Settings settings = config.ssm_settings();
    settings.allow_only({"layer", "d_state", "headdim", "expand", "d_conv", "chunk_size", "ngroups"});
    settings.one_of("ngroups", {1});
    sizes_ = mamba_head_sizes(config);
    const int64_t channels = sizes_.heads * sizes_.head_size, convolved = channels + 2 * sizes_.states;

    const ParameterScope mixer = scope.inside("mixer");
    norm_ = add_norm(scope, "norm", config.width);
    in_proj_ = add_projection(mixer, "in_proj", channels + convolved + sizes_.heads, config.width);
    conv_ = {mixer.inside("conv1d"), convolved, settings.size("d_conv", kernels::kTaps, 1, kernels::kTaps),
             ConvWeights::Bias::with};
    dt_bias_ = add_step_bias(mixer, "dt_bias", sizes_.heads);
    a_log_ = add_decay_logs(mixer, sizes_.heads);
    d_ = mixer.add("D", {sizes_.heads}, Role::exact, constant(1));
    out_norm_ = add_norm(mixer, "norm", channels);
    out_proj_ = add_out_projection(mixer, "out_proj", config, channels);
  }

  at::Tensor forward(const at::Tensor& stream, const Layout& layout, at::ScalarType precision,
                     BlockState& state) const override {
    const auto [heads, head_size, states, rank] = sizes_;
    const int64_t channels = heads * head_size;
    state.resize(2);
    const Tensors z_xbc_dt =
        project_in(stream, norm_, in_proj_, precision).split_with_sizes({channels, channels + 2 * states, heads}, 1);
    const Tensors x_b_c =
        convolve(z_xbc_dt[1], conv_.parameters(), layout, state[0]).split_with_sizes({channels, states, states}, 1);
    const at::Tensor x = x_b_c[0].unflatten(1, {heads, 1, head_size});
    const at::Tensor delta = at::softplus(z_xbc_dt[2] + dt_bias_);

    const at::Tensor y = ssd({.q = x_b_c[2].unflatten(1, {1, 1, states}),
                              .k = x_b_c[1].unflatten(1, {1, 1, states}),
                              .v = x * delta.view({-1, heads, 1, 1}),
                              .log_decay = -delta * a_log_.exp()},
                             Chunks(layout, stream.device()), state[1]);
    const at::Tensor gated = y.addcmul(d_.view({heads, 1, 1}), x).flatten(1) * at::silu(z_xbc_dt[0].to(at::kFloat));
    return project_out(stream, rms(gated, out_norm_), out_proj_, precision);
  }

  [[nodiscard]] BlockMemory memory(at::ScalarType /*precision*/) const override {
    return {sizes_.bytes_per_row(), sizes_.bytes_per_row()};
  }

 private:
  HeadSizes sizes_;
  ConvWeights conv_;
  at::Tensor norm_, in_proj_, dt_bias_, a_log_, d_, out_norm_, out_proj_;
};

}  // namespace

std::unique_ptr<Block> make_mamba2_block(const Config& config, const ParameterScope& scope) {
  return std::make_unique<Mamba2Block>(config, scope);
}

}  // namespace dnamamba::models
