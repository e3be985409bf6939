#pragma once

#include "models/blocks/mixers.hpp"

namespace dnamamba::models::baselines {

std::unique_ptr<Block> make_hyena_block(const Config& config, const ParameterScope& scope);
std::unique_ptr<Block> make_h3_block(const Config& config, const ParameterScope& scope);
std::unique_ptr<Block> make_s4d_block(const Config& config, const ParameterScope& scope);

// These give the plain block unless the config sets one of their switches.
std::unique_ptr<Block> make_ablated_mamba1_block(const Config& config, const ParameterScope& scope);
std::unique_ptr<Block> make_ablated_mamba3_block(const Config& config, const ParameterScope& scope);

// Takes a switch out of ssm_cfg, as the plain blocks refuse keys that they do not know. Returns whether it was set.
inline bool take_switch(Config& config, const std::string& key) {
  const bool is_set = config.ssm_settings().flag(key);
  config.ssm.erase(key);
  return is_set;
}

}  // namespace dnamamba::models::baselines
