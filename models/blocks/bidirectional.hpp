// Reading both ways with causal blocks, as Caduceus does.
#pragma once

#include "models/blocks/block.hpp"

namespace dnamamba::models {

// Adds to the residual what one block makes of each sequence and another of its mirror image. It carries no state.
std::unique_ptr<Block> make_bidirectional_block(BlockMaker make_block, const Config& config,
                                                const ParameterScope& scope);

}  // namespace dnamamba::models
