#include "models/blocks/mixers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace dnamamba::models {
namespace {

io::Json mamba1_settings(int64_t /*width*/, int64_t /*length*/) { return io::Json::object(); }

template <int64_t HeadSize>
io::Json ssd_settings(int64_t width, int64_t /*length*/) {
  return {{"d_state", 64}, {"headdim", std::gcd(2 * width, HeadSize)}};
}

// Keys three quarters as wide as the residual give about as many parameters as a Mamba block has.
io::Json delta_settings(int64_t width, int64_t /*length*/) {
  constexpr int64_t kKeySize = 32;
  return {{"num_heads", kernels::ceil_div(3 * width, 4 * kKeySize)}, {"head_dim", kKeySize}, {"expand_v", 2}};
}

BlockMaker registered_attention = nullptr;

std::vector<Mixer>& registry() {
  static std::vector<Mixer> all{
      {.option_name = "mamba1",
       .layer_name = "Mamba1",
       .make_block = make_mamba1_block,
       .fresh_settings = mamba1_settings,
       .gpu_segments = 12,
       .takes_states = true},
      {.option_name = "mamba2",
       .layer_name = "Mamba2",
       .make_block = make_mamba2_block,
       .fresh_settings = ssd_settings<32>,
       .gpu_segments = 6,
       .takes_states = true},
      {.option_name = "mamba3",
       .layer_name = "Mamba3",
       .make_block = make_mamba3_block,
       .fresh_settings = ssd_settings<64>,
       .gpu_segments = 12,
       .takes_states = true},
      {.option_name = "gated-deltanet",
       .layer_name = "GatedDeltaNet",
       .make_block = make_gated_deltanet_block,
       .fresh_settings = delta_settings,
       .gpu_segments = 12},
  };
  return all;
}

}  // namespace

const std::vector<Mixer>& mixers() { return registry(); }

const Mixer& mixer_of(const Config& config) {
  const io::Json layer = config.ssm.value("layer", io::Json(mixers().front().layer_name));
  for (const Mixer& mixer : mixers()) {
    if (layer == mixer.layer_name) return mixer;
  }
  throw Error(fmt::format("{}: this dnamamba cannot run layers of type {}", config.source, layer.dump()));
}

void register_mixer(Mixer mixer) {
  const auto same = std::ranges::find(registry(), mixer.option_name, &Mixer::option_name);
  (same == registry().end() ? registry().emplace_back() : *same) = std::move(mixer);
}

BlockMaker attention_maker(const Config& config) {
  if (registered_attention == nullptr) throw Error(config.source + ": this dnamamba cannot run layers of attention");
  return registered_attention;
}

void register_attention(BlockMaker make_block) { registered_attention = make_block; }

}  // namespace dnamamba::models
