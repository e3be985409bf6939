#include "models/blocks/block.hpp"

#include <fmt/format.h>

#include <numeric>

#include "io/base/error.hpp"

namespace dnamamba::models {

namespace {

io::Json mamba_settings(int64_t width, int64_t head_size) {
  return {{"d_state", 64}, {"headdim", std::gcd(2 * width, head_size)}};
}

// Keys three quarters as wide as the residual give about as many parameters as a Mamba block has.
io::Json delta_settings(int64_t width) {
  constexpr int64_t kKeySize = 32;
  return {{"num_heads", kernels::ceil_div(3 * width, 4 * kKeySize)}, {"head_dim", kKeySize}, {"expand_v", 2}};
}

io::Json no_settings(int64_t /*width*/) { return io::Json::object(); }

io::Json transformer_settings(int64_t width) { return {{"num_heads", width / std::gcd(width, 32)}}; }

}  // namespace

Stepper Block::stepper(const at::Tensor& /*residual*/, int64_t /*context*/) const {
  throw Error("this model cannot generate: its blocks take only whole windows, or have had a part changed for a study");
}

const std::vector<Mixer>& mixers() {
  static const std::vector<Mixer> all{
      {"mamba1", "Mamba1", make_mamba1_block, no_settings, 12},
      {"mamba2", "Mamba2", make_mamba2_block, [](int64_t width) { return mamba_settings(width, 32); }, 4},
      {"mamba3", "Mamba3", make_mamba3_block, [](int64_t width) { return mamba_settings(width, 64); }, 4},
      {"gated-deltanet", "GatedDeltaNet", make_gated_deltanet_block, delta_settings, 12},
      {"transformer", "Transformer", make_transformer_block, transformer_settings, 1, true, true},
      {"hyena", "Hyena", make_hyena_block, [](int64_t) { return io::Json{{"l_max", 1}}; }, 1, false, true},
      {"h3", "H3", make_h3_block, no_settings, 1, false, true},
      {"s4d", "S4D", make_s4d_block, no_settings, 1, false},
  };
  return all;
}

const Mixer& mixer_of(const Config& config) {
  const io::Json layer = config.ssm.value("layer", io::Json(mixers().front().layer_name));
  for (const Mixer& mixer : mixers()) {
    if (layer == mixer.layer_name) return mixer;
  }
  throw Error(fmt::format("{}: this dnamamba cannot run layers of type {}", config.source, layer.dump()));
}

}  // namespace dnamamba::models
