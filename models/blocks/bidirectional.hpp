// Reading both ways with causal blocks, as Caduceus does.
#pragma once

#include "models/blocks/block.hpp"

namespace dnamamba::models {

// Each sequence's rows in reverse order.
at::Tensor mirrored(const at::Tensor& rows, const Layout& layout);

// Token ids with A and T exchanged, and C and G.
at::Tensor complemented(const at::Tensor& tokens);

// Adds to the residual what one block makes of each sequence and another of its mirror image. It carries no state.
std::unique_ptr<Block> make_bidirectional_block(BlockMaker make_block, const Config& config,
                                                const ParameterScope& scope);

}  // namespace dnamamba::models
