// The Gated DeltaNet block, with flash-linear-attention's tensor names.
#include <ATen/ops/cat.h>
#include <ATen/ops/stack.h>

#include "models/autograd/index_map.hpp"
#include "models/autograd/layers.hpp"
#include "models/autograd/ssd.hpp"
#include "models/blocks/mixers.hpp"
#include "models/blocks/step_builder.hpp"

namespace dnamamba::models {
namespace {

enum DeltaStatePart : uint8_t { kKeyConvStates, kValueConvStates, kDeltaMatrix, kDeltaStateParts };

class GatedDeltaNetBlock : public Block {
 public:
  GatedDeltaNetBlock(const Config& config, const ParameterScope& scope) {
    const Settings settings = config.ssm_settings();
    settings.allow_only({"layer", "num_heads", "head_dim", "expand_v", "allow_neg_eigval"});
    const int64_t heads = settings.size("num_heads", {}, 1, kMostWidth),
                  states = settings.size("head_dim", {}, 1, kernels::kMostHeadStates);
    const int64_t head_size = states * settings.size("expand_v", 2, 1, kMostExpansion);
    settings.require(heads * head_size <= kMostExpansion * kMostWidth, "the heads' values are too many");
    sizes_ = padded_ssd_sizes(kernels::Rule::delta, heads, head_size, states);
    // At 2, an update can flip the state's sign along k.
    sizes_.most_beta = settings.flag("allow_neg_eigval") ? 2 : 1;

    const ParameterScope mixer = scope.inside("mixer");
    const int64_t keys = heads * states, values = heads * head_size;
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
    out_norm_ = add_norm(mixer, "o_norm", head_size);
    out_proj_ = add_out_projection(mixer, "o_proj", config, values);
    no_skip_ = a_log_.new_zeros({heads});

    const IndexMap q_k = IndexMap().add(0, 2 * heads, states, IndexMap().add(0, states));
    const IndexMap by_head = IndexMap().add(0, heads, head_size, IndexMap().add(0, head_size));
    const IndexMap all = IndexMap(q_k).add(2 * keys, 2, values, by_head).add(2 * keys + 2 * values, 2 * heads);
    keys_ = {q_k, 2 * keys, scope.device};
    channels_ = {by_head, values, scope.device};
    projected_ = {all, 2 * (keys + values + heads), scope.device};
    columns_ = {0, q_k.size() / 2, q_k.size(), q_k.size() + by_head.size(), q_k.size() + 2 * by_head.size()};
    widths_ = {q_k.size(), by_head.size(), all.size() - columns_.z};
  }

  at::Tensor forward(const at::Tensor& residual, const Layout& layout, at::ScalarType precision,
                     BlockState& state) const override {
    state.resize(kDeltaStateParts);
    const Tensors weights = in_proj().split_with_sizes({widths_[0], widths_[1] + widths_[2]});
    // Where q·k is near 0 the output norm magnifies its error: from bf16, q and k get gradients that are 10% off.
    const Projected keys = project_in(residual, weights[0], key_conv(), layout, at::kFloat, state[kKeyConvStates]);
    const Projected rest =
        project_in(keys.residual, weights[1], value_conv(), layout, precision, state[kValueConvStates]);
    const at::Tensor y = heads().run({keys.convolved, rest.convolved, rest.rest}, layout, state[kDeltaMatrix]);
    return project_out(rest.residual, y, out_proj());
  }

  [[nodiscard]] Stepper stepper(const at::Tensor& residual, int64_t /*context*/) const override {
    StepBuilder builder(residual);
    Stepper stepper = builder.finish(kernels::SsdStep{builder.projections(in_proj(), out_proj()),
                                                      builder.conv(at::cat({key_conv(), value_conv()}, 1)),
                                                      sizes_,
                                                      {builder.weights(heads().per_head)},
                                                      columns_,
                                                      builder.state({sizes_.channels(), sizes_.states})});
    stepper.resume = [resume = stepper.resume](const BlockState& state, int64_t first, int64_t count) {
      resume({at::cat({state[kKeyConvStates], state[kValueConvStates]}, 2), state[kDeltaMatrix]}, first, count);
    };
    return stepper;
  }

  [[nodiscard]] BlockMemory memory(at::ScalarType precision) const override {
    const int64_t kept =
        int64_t{sizeof(float)} * (norm_.numel() + 2 * widths_[0] + 2) +
        static_cast<int64_t>(at::elementSize(precision)) * (norm_.numel() + 3 * widths_[1] + widths_[2]);
    return {kept, kept, kept + SsdOperator::backward_bytes(sizes_, precision)};
  }

 private:
  [[nodiscard]] at::Tensor in_proj() const { return projected_(at::cat(in_projs_) * norm_, 0); }
  [[nodiscard]] at::Tensor key_conv() const {
    return keys_(at::cat({convs_[0].parameters(), convs_[1].parameters()}, 1), 1);
  }
  [[nodiscard]] at::Tensor value_conv() const { return channels_(convs_[2].parameters(), 1); }
  [[nodiscard]] at::Tensor out_proj() const {
    return channels_((out_proj_.unflatten(1, {sizes_.heads, -1}) * out_norm_).flatten(1), 1);
  }
  [[nodiscard]] SsdOperator heads() const { return {sizes_, columns_, at::stack({dt_bias_, a_log_, no_skip_})}; }

  kernels::SsdSizes sizes_;
  kernels::SsdColumns columns_;
  std::vector<int64_t> widths_;  // of q and k, of v, and of the gates and steps
  Rearrangement keys_, channels_, projected_;
  Tensors in_projs_;
  std::vector<ConvWeights> convs_;
  at::Tensor norm_, a_log_, dt_bias_, no_skip_, out_norm_, out_proj_;
};

}  // namespace

std::unique_ptr<Block> make_gated_deltanet_block(const Config& config, const ParameterScope& scope) {
  return std::make_unique<GatedDeltaNetBlock>(config, scope);
}

}  // namespace dnamamba::models
