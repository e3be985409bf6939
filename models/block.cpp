#include "models/block.hpp"

#include <fmt/format.h>

#include "io/error.hpp"

namespace dnamamba::models {

const std::vector<Mixer>& mixers() {
  static const std::vector<Mixer> all{
      {"mamba1", "Mamba1", make_mamba1_block},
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
