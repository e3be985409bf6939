#include "models/blocks/bidirectional.hpp"

#include "models/blocks/saved.hpp"

namespace dnamamba::models {
namespace {

// The two directions share the norm before them, and where tied the projections in and out.
ParameterScope reverse_scope(const Config& config, ParameterScope scope) {
  scope.declare = [declare = scope.declare, mixer = scope.prefix + "mixer.",
                   tied = config.tied_directions](ParameterSpec spec) {
    const bool is_projection = spec.name.starts_with(mixer + "in_proj.") || spec.name.starts_with(mixer + "out_proj.");
    if (spec.name.starts_with(mixer) && !(tied && is_projection)) spec.name.insert(mixer.size() - 1, "_rev");
    return declare(std::move(spec));
  };
  return scope;
}

class BidirectionalBlock : public Block {
 public:
  BidirectionalBlock(BlockMaker make_block, const Config& config, const ParameterScope& scope)
      : forward_(make_block(config, scope)),
        reverse_(make_block(config, reverse_scope(config, scope))),
        residual_bytes_(config.width * int64_t{sizeof(float)}) {}

  void forward(const Context& context, const Array& residual, BlockState& /*state*/, Saved* saved) const override {
    const Layout& layout = context.layout;
    check(layout.slots_in() == 0 && layout.slots_out() == 0, "a bidirectional block takes whole sequences");
    auto* both = saved != nullptr ? &saved->emplace<BidirectionalSaved>() : nullptr;
    BlockState none, neither;
    if (saved == nullptr && forward_->fusion(context.arena(), context.precision)) {
      const Array source = context.arena().floats(residual.rows, residual.columns);
      context.arena().copy(residual, source);
      forward_->forward(context, residual, neither, nullptr);
      return reverse_->forward({context.weights, layout, context.precision, &source, /*reads_backwards=*/true},
                               residual, none, nullptr);
    }
    const Array added = mirrored(layout, residual);
    reverse_->forward(context, added, none, both != nullptr ? &both->reverse : nullptr);
    mirror_rows(layout, residual, added, {.adds = true, .factor = -1});
    forward_->forward(context, residual, neither, both != nullptr ? &both->forward : nullptr);
    mirror_rows(layout, added, residual, {.adds = true});
  }

  [[nodiscard]] BlockMemory memory(Arena& arena, Precision precision) const override {
    const BlockMemory one = forward_->memory(arena, precision);
    return {one.working + residual_bytes_, 2 * one.kept, one.backward + 3 * residual_bytes_};
  }

 private:
  std::unique_ptr<Block> forward_, reverse_;
  int64_t residual_bytes_;
};

}  // namespace

std::unique_ptr<Block> make_bidirectional_block(BlockMaker make_block, const Config& config,
                                                const ParameterScope& scope) {
  return std::make_unique<BidirectionalBlock>(make_block, config, scope);
}

}  // namespace dnamamba::models
