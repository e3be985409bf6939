#include "experiments/baselines/baselines.hpp"

#include <mutex>
#include <numeric>

#include "experiments/baselines/makers.hpp"
#include "models/torch_blocks/attention.hpp"

namespace dnamamba::models::baselines {
namespace {

std::unique_ptr<Block> make_transformer_block(const Config& config, const ParameterScope& scope) {
  const Settings settings = config.ssm_settings();
  settings.allow_only({"layer", "num_heads"});
  const int64_t heads = settings.size("num_heads", {}, 1, config.width);
  settings.require(config.width % (2 * heads) == 0, "a transformer's width must divide into heads of an even size");
  return make_rotary_attention_block(config, scope, heads);
}

io::Json transformer_settings(int64_t width, int64_t /*length*/) {
  return {{"num_heads", width / std::gcd(width, 32)}};
}
io::Json hyena_settings(int64_t /*width*/, int64_t length) { return {{"l_max", length}}; }
io::Json no_settings(int64_t /*width*/, int64_t /*length*/) { return io::Json::object(); }

void replace_maker(const char* layer, BlockMaker make_block) {
  Mixer mixer = mixer_of({.ssm = {{"layer", layer}}});
  mixer.make_block = make_block;
  register_mixer(mixer);
}

}  // namespace

void register_all() {
  static std::once_flag once;
  std::call_once(once, [] {
    register_attention(make_attention_block);
    register_mixer({.option_name = "transformer",
                    .layer_name = "Transformer",
                    .make_block = make_transformer_block,
                    .fresh_settings = transformer_settings,
                    .takes_mlp = true});
    register_mixer({.option_name = "hyena",
                    .layer_name = "Hyena",
                    .make_block = make_hyena_block,
                    .fresh_settings = hyena_settings,
                    .streams = false,
                    .takes_mlp = true});
    register_mixer({.option_name = "h3",
                    .layer_name = "H3",
                    .make_block = make_h3_block,
                    .fresh_settings = no_settings,
                    .streams = false,
                    .takes_mlp = true,
                    .takes_states = true});
    register_mixer({.option_name = "s4d",
                    .layer_name = "S4D",
                    .make_block = make_s4d_block,
                    .fresh_settings = no_settings,
                    .streams = false,
                    .takes_states = true});
    replace_maker("Mamba1", make_ablated_mamba1_block);
    replace_maker("Mamba3", make_ablated_mamba3_block);
  });
}

}  // namespace dnamamba::models::baselines
