// The kinds of block that a config can name.
#pragma once

#include "models/blocks/block.hpp"

namespace dnamamba::models {

struct Mixer {
  std::string option_name;  // for --mixer
  std::string layer_name;   // for ssm_cfg.layer
  BlockMaker make_block;
  io::Json (*fresh_settings)(int64_t width, int64_t length);  // the rest of a new model's ssm_cfg
  int64_t gpu_segments = 1;                                   // for its ScanLoad; found by timing
  bool streams = true;                                        // whether it carries state
  bool takes_mlp = false;                                     // whether a new model has one after each layer
  bool takes_states = false;                                  // whether its ssm_cfg has a d_state
};

// Mamba-2 learns the most in a given time on a GPU.
inline constexpr const char* kDefaultMixer = "mamba2";

// The first is what mamba_ssm means where a config names none.
const std::vector<Mixer>& mixers();
const Mixer& mixer_of(const Config& config);
// Adds it, or replaces the one of its name. Call it before any model is made.
void register_mixer(Mixer mixer);

std::unique_ptr<Block> make_mamba1_block(const Config& config, const ParameterScope& scope);
std::unique_ptr<Block> make_mamba2_block(const Config& config, const ParameterScope& scope);
std::unique_ptr<Block> make_mamba3_block(const Config& config, const ParameterScope& scope);
std::unique_ptr<Block> make_gated_deltanet_block(const Config& config, const ParameterScope& scope);
std::unique_ptr<Block> make_mlp_block(const Config& config, const ParameterScope& scope);

// For a hybrid's attention layers, which need libtorch. It throws unless one has been registered.
BlockMaker attention_maker(const Config& config);
void register_attention(BlockMaker make_block);

}  // namespace dnamamba::models
