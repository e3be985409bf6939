// The Gated DeltaNet block, with flash-linear-attention's tensor names.
#include <ATen/ops/cat.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/softplus.h>

#include <cmath>

#include "kernels/causal_conv.hpp"
#include "models/layers.hpp"
#include "models/matrix_state.hpp"

namespace dnamamba::models {
namespace {

at::Tensor unit_length(const at::Tensor& x) { return x * (x.square().sum(-1, /*keepdim=*/true) + 1e-6).rsqrt(); }

class GatedDeltaNetBlock : public Block {
 public:
  GatedDeltaNetBlock(const Config& config, const ParameterScope& scope) {
    const Settings settings = config.ssm_settings();
    settings.allow_only({"layer", "num_heads", "head_dim", "expand_v", "allow_neg_eigval"});
    const int64_t heads = settings.size("num_heads", {}, 1, kMostWidth),
                  states = settings.size("head_dim", {}, 1, kMostHeadStates);
    sizes_ = {heads, states * settings.size("expand_v", 2, 1, kMostExpansion), states};
    most_beta_ = settings.flag("allow_neg_eigval") ? 2 : 1;

    const ParameterScope mixer = scope.inside("mixer");
    const int64_t keys = heads * states, values = heads * sizes_.head_size;
    norm_ = add_norm(scope, "norm", config.width);
    for (const auto& [name, width] : {std::pair<std::string, int64_t>{"q", keys}, {"k", keys}, {"v", values}}) {
      in_projs_.push_back(add_projection(mixer, name + "_proj", width, config.width));
      convs_.emplace_back(mixer.inside(name + "_conv1d"), width, kernels::kTaps, ConvWeights::Bias::without);
    }
    in_projs_.push_back(add_projection(mixer, "g_proj", values, config.width));
    in_projs_.push_back(add_projection(mixer, "a_proj", heads, config.width));
    in_projs_.push_back(add_projection(mixer, "b_proj", heads, config.width));
    a_log_ = add_decay_logs(mixer, heads);
    dt_bias_ = add_step_bias(mixer, "dt_bias", heads);
    out_norm_ = add_norm(mixer, "o_norm", sizes_.head_size);
    out_proj_ = add_out_projection(mixer, "o_proj", config, values);
  }

  at::Tensor forward(const at::Tensor& stream, const Layout& layout, at::ScalarType precision,
                     BlockState& state) const override {
    const auto [heads, head_size, states, rank] = sizes_;
    const int64_t values = heads * head_size;
    state.resize(2);
    // In fp32 whatever the precision: rounded to bf16, q and k get gradients that are 10% off.
    const Tensors qkv_g_a_b = project_in(stream, norm_, at::cat(in_projs_), at::kFloat)
                                  .split_with_sizes({2 * heads * states + values, values, heads, heads}, 1);
    const at::Tensor conv = at::cat({convs_[0].parameters(), convs_[1].parameters(), convs_[2].parameters()}, 1);
    const Tensors q_k_v =
        convolve(qkv_g_a_b[0], conv, layout, state[0]).split_with_sizes({heads * states, heads * states, values}, 1);

    const at::Tensor y = delta_rule({.q = unit_length(q_k_v[0].unflatten(1, {heads, 1, states})) / std::sqrt(states),
                                     .k = unit_length(q_k_v[1].unflatten(1, {heads, 1, states})),
                                     .v = q_k_v[2].unflatten(1, {heads, 1, head_size}),
                                     .log_decay = -a_log_.exp() * at::softplus(qkv_g_a_b[2] + dt_bias_)},
                                    most_beta_ * qkv_g_a_b[3].sigmoid(), Chunks(layout, stream.device()), state[1]);
    return project_out(stream, rms(y, out_norm_).flatten(1) * at::silu(qkv_g_a_b[1]), out_proj_, precision);
  }

  [[nodiscard]] BlockMemory memory(at::ScalarType /*precision*/) const override {
    return {sizes_.bytes_per_row(), sizes_.bytes_per_row()};
  }

 private:
  HeadSizes sizes_;
  double most_beta_ = 1;  // at 2, an update can flip the state's sign along k
  Tensors in_projs_;
  std::vector<ConvWeights> convs_;
  at::Tensor norm_, a_log_, dt_bias_, out_norm_, out_proj_;
};

}  // namespace

std::unique_ptr<Block> make_gated_deltanet_block(const Config& config, const ParameterScope& scope) {
  return std::make_unique<GatedDeltaNetBlock>(config, scope);
}

}  // namespace dnamamba::models
