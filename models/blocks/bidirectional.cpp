#include "models/blocks/bidirectional.hpp"

#include <ATen/ops/where.h>

#include "io/sequence/bases.hpp"

namespace dnamamba::models {
namespace {

// The two directions share the norm before them, and where tied the projections in and out.
ParameterScope backward_scope(const Config& config, ParameterScope scope) {
  scope.rename = [mixer = scope.prefix + "mixer.", tied = config.tied_directions](std::string name) {
    const bool is_projection = name.starts_with(mixer + "in_proj.") || name.starts_with(mixer + "out_proj.");
    if (name.starts_with(mixer) && !(tied && is_projection)) name.insert(mixer.size() - 1, "_rev");
    return name;
  };
  return scope;
}

class BidirectionalBlock : public Block {
 public:
  BidirectionalBlock(BlockMaker make_block, const Config& config, const ParameterScope& scope)
      : forward_(make_block(config, scope)),
        backward_(make_block(config, backward_scope(config, scope))),
        residual_bytes_(config.width * int64_t{sizeof(float)}) {}

  [[nodiscard]] at::Tensor forward(const at::Tensor& residual, const Layout& layout, at::ScalarType precision,
                                   BlockState& /*state*/) const override {
    TORCH_CHECK(layout.slots_in() == 0 && layout.slots_out() == 0, "a bidirectional block takes whole sequences");
    BlockState none, neither;
    // First, because the other block overwrites the residual.
    const at::Tensor added =
        mirrored(backward_->forward(mirrored(residual, layout), layout, precision, none), layout) - residual;
    return forward_->forward(residual, layout, precision, neither) + added;
  }

  [[nodiscard]] BlockMemory memory(at::ScalarType precision) const override {
    const BlockMemory one = forward_->memory(precision);
    return {one.working + 3 * residual_bytes_, 2 * one.kept, one.backward + 3 * residual_bytes_};
  }

 private:
  std::unique_ptr<Block> forward_, backward_;
  int64_t residual_bytes_;
};

}  // namespace

at::Tensor mirrored(const at::Tensor& rows, const Layout& layout) {
  return differentiate({rows}, [&](bool) {
    const at::Tensor order = layout.mirror_order();
    return Pass{{rows.index_select(0, order)},
                [order](const Tensors& d_out) { return Tensors{d_out[0].index_select(0, order)}; }};
  })[0];
}

at::Tensor complemented(const at::Tensor& tokens) {
  return at::where(tokens.ge(io::kTokenA).logical_and(tokens.le(io::kTokenT)), io::kTokenA + io::kTokenT - tokens,
                   tokens);
}

std::unique_ptr<Block> make_bidirectional_block(BlockMaker make_block, const Config& config,
                                                const ParameterScope& scope) {
  return std::make_unique<BidirectionalBlock>(make_block, config, scope);
}

}  // namespace dnamamba::models
