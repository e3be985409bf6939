#pragma once

#include "models/blocks/block.hpp"

namespace dnamamba::models {

// As a hybrid's attn_cfg describes it.
std::unique_ptr<Block> make_attention_block(const Config& config, const ParameterScope& scope);
std::unique_ptr<Block> make_rotary_attention_block(const Config& config, const ParameterScope& scope, int64_t heads);

}  // namespace dnamamba::models
