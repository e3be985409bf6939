// The Gated DeltaNet block, with flash-linear-attention's tensor names.
#include <utility>

#include "models/blocks/mixers.hpp"
#include "models/blocks/saved.hpp"
#include "models/blocks/step_builder.hpp"
#include "models/weights/usual_parameters.hpp"

namespace dnamamba::models {
namespace {

enum DeltaStatePart : uint8_t { kKeyConvStates, kValueConvStates, kDeltaMatrix, kDeltaStateParts };

class GatedDeltaNetBlock : public Block {
 public:
  GatedDeltaNetBlock(const Config& config, const ParameterScope& scope) : width_(config.width) {
    const Settings settings = config.ssm_settings();
    settings.allow_only({"layer", "num_heads", "head_dim", "expand_v", "allow_neg_eigval"});
    const int64_t heads = settings.size("num_heads", {}, 1, kMostWidth),
                  states = settings.size("head_dim", {}, 1, kernels::kMostHeadStates);
    const int64_t head_size = states * settings.size("expand_v", 2, 1, kMostExpansion);
    settings.require(heads * head_size <= kMostExpansion * kMostWidth, "the heads' values are too many");
    ssd_.sizes = padded_ssd_sizes(kernels::Rule::delta, heads, head_size, states);
    // At 2, an update can flip the state's sign along k.
    ssd_.sizes.most_beta = settings.flag("allow_neg_eigval") ? 2 : 1;

    const ParameterScope mixer = scope.inside("mixer");
    const int64_t keys = heads * states, values = heads * head_size;
    const Derivation norm = add_norm(scope, "norm", width_);
    std::vector<Derivation> in_projs, convs;
    for (const auto& [name, size] : {std::pair<std::string, int64_t>{"q", keys}, {"k", keys}, {"v", values}}) {
      in_projs.push_back(add_projection(mixer, name + "_proj", size, width_));
      convs.push_back(add_convolution(mixer.inside(name + "_conv1d"), size, kernels::kTaps, Bias::without));
    }
    in_projs.push_back(add_projection(mixer, "g_proj", values, width_));
    in_projs.push_back(add_projection(mixer, "a_proj", heads, width_));
    in_projs.push_back(add_projection(mixer, "b_proj", heads, width_));
    const Derivation decay_logs = add_decay_logs(mixer, heads);
    ssd_.per_head = scope.derive(
        Derivation::stacked({add_step_bias(mixer, "dt_bias", heads), decay_logs, Derivation::zeros(1, heads)}));
    const Derivation out_norm = add_norm(mixer, "o_norm", head_size);
    const Derivation out_proj = add_out_projection(mixer, "o_proj", config, values);

    const IndexMap q_k = IndexMap::padded_groups(2 * heads, states);
    const IndexMap by_head = IndexMap::padded_groups(heads, head_size);
    const IndexMap others = IndexMap().add(0, 2, values, by_head).add(2 * values, 2 * heads);
    // Where q·k is near 0 the output norm magnifies its error: from bf16, q and k get gradients that are 10% off.
    keys_ = {
        scope.derive(Derivation::stacked({in_projs[0], in_projs[1]}).scaled_by(norm).with_rows(q_k), Use::fp32_gemm),
        scope.derive(Derivation::side_by_side({convs[0], convs[1]}).with_columns(q_k))};
    rest_ = {scope.derive(Derivation::stacked({in_projs.begin() + 2, in_projs.end()}).scaled_by(norm).with_rows(others),
                          Use::gemm),
             scope.derive(convs[2].with_columns(by_head))};
    out_.weight = scope.derive(
        out_proj.reshaped(-1, head_size).scaled_by(out_norm).reshaped(width_, -1).with_columns(by_head), Use::gemm);
    ssd_.columns = {0, q_k.size() / 2, q_k.size(), q_k.size() + by_head.size(), q_k.size() + 2 * by_head.size()};
    projected_columns_ = q_k.size() + others.size();
  }

  void forward(const Context& context, const Array& residual, BlockState& state, Saved* saved) const override {
    state.resize(kDeltaStateParts);
    const bool saves = saved != nullptr;
    const InProjection::Outputs keys =
        keys_.forward({context.weights, context.layout, Precision::fp32}, residual, state[kKeyConvStates], saves);
    const InProjection::Outputs rest = rest_.forward(context, residual, state[kValueConvStates], saves);
    const SsdOperator::Call ssd = ssd_.forward(context, {keys.u, rest.u, rest.rest}, state[kDeltaMatrix], saves);
    const OutProjection::Outputs out = out_.forward(context, residual, ssd.y);
    if (saves) *saved = GatedDeltaNetSaved{keys, rest, ssd, out};
  }

  // A single step has one projection and one convolution for both.
  [[nodiscard]] Stepper stepper(const StepContext& context) const override {
    Arena& arena = context.arena;
    StepBuilder builder(context);
    Stepper stepper = builder.finish(kernels::SsdStep{
        builder.projections({stacked(arena, {builder.values(keys_.weight), builder.values(rest_.weight)})},
                            out_.weight),
        builder.conv(side_by_side(arena, builder.values(*keys_.filters), builder.values(*rest_.filters))), ssd_.sizes,
        ssd_.parameters(context.weights), ssd_.columns, builder.state(ssd_.sizes.state_size())});
    stepper.resume = [resume = stepper.resume, &arena](const BlockState& state, int64_t first, int64_t count) {
      const auto by_tap = [&](DeltaStatePart part) {
        return state[part].row_range(0, 1).reshaped(kernels::kConvStateRows,
                                                    state[part].columns / kernels::kConvStateRows);
      };
      const Array conv_states = side_by_side(arena, by_tap(kKeyConvStates), by_tap(kValueConvStates));
      resume({conv_states.reshaped(1, conv_states.size()), state[kDeltaMatrix]}, first, count);
    };
    return stepper;
  }

  [[nodiscard]] BlockMemory memory(Arena& arena, Precision precision) const override {
    const int64_t keys = ssd_.columns.v, values = ssd_.sizes.channels(), gates = projected_columns_ - ssd_.columns.z;
    const int64_t kept =
        bytes_of(Type::fp32) * (width_ + 2 * keys + 2) + bytes_of(precision) * (width_ + 3 * values + gates);
    return {kept, kept, kept + ssd_.backward_bytes(arena.device(), precision)};
  }

 private:
  int64_t width_, projected_columns_ = 0;
  InProjection keys_, rest_;
  SsdOperator ssd_;
  OutProjection out_;
};

}  // namespace

std::unique_ptr<Block> make_gated_deltanet_block(const Config& config, const ParameterScope& scope) {
  return std::make_unique<GatedDeltaNetBlock>(config, scope);
}

}  // namespace dnamamba::models
