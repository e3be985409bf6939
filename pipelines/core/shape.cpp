#include "pipelines/core/shape.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/base/error.hpp"
#include "models/blocks/mixers.hpp"
#include "pipelines/core/find_named.hpp"

namespace dnamamba::pipelines {
namespace {

void add_mixer_options(const ShapeOptions& shape, models::Config& config) {
  const std::string& mixer = models::mixer_of(config).option_name;
  if (shape.mimo_rank) {
    if (mixer != "mamba3" || *shape.mimo_rank > models::kMostMimoRank)
      throw UsageError(fmt::format("--mimo-rank is for --mixer mamba3, and at most {}", models::kMostMimoRank));
    if (*shape.mimo_rank > 1) config.ssm.update({{"is_mimo", true}, {"mimo_rank", *shape.mimo_rank}});
  }
  if (shape.states) {
    if (!models::mixer_of(config).takes_states) throw UsageError("--states is not for --mixer " + mixer);
    config.ssm["d_state"] = *shape.states;
  }
  if (shape.negative_eigenvalues) {
    if (mixer != "gated-deltanet") throw UsageError("--negative-eigenvalues is for --mixer gated-deltanet");
    config.ssm["allow_neg_eigval"] = true;
  }
}

void add_other_blocks(const ShapeOptions& shape, models::Config& config) {
  constexpr int64_t kHeadSize = 32;
  config.mlp_width = shape.mlp.value_or(models::mixer_of(config).takes_mlp ? 8 * config.width / 3 : 0);
  if (config.mlp_width > models::kMostMlpWidth)
    throw UsageError(fmt::format("--mlp must be at most {}", models::kMostMlpWidth));
  if (!shape.attention_every) return;
  if (*shape.attention_every > config.layers || config.width % kHeadSize != 0)
    throw UsageError(fmt::format(
        "--attention-every needs at least that many layers, and a width that is a multiple of {}", kHeadSize));
  for (int64_t layer = *shape.attention_every - 1; layer < config.layers; layer += *shape.attention_every)
    config.attention_layers.insert(layer);
  config.attention = {
      {"num_heads", config.width / kHeadSize}, {"causal", true}, {"qkv_proj_bias", false}, {"out_proj_bias", false}};
}

}  // namespace

models::Config config_for(const ShapeOptions& shape, int64_t length) {
  const auto& preset = find_named(models::kPresets, &models::Preset::name, "--preset",
                                  shape.preset.value_or(std::string(models::kDefaultPreset)));
  const auto& mixer =
      find_named(models::mixers(), &models::Mixer::option_name, "--mixer", shape.mixer.value_or(models::kDefaultMixer));
  models::Config config;
  config.layers = shape.layers.value_or(preset.layers);
  config.width = shape.width.value_or(preset.width);

  if (config.layers > models::kMostLayers || config.width > models::kMostWidth) {
    throw UsageError(fmt::format("a model has at most {} layers of width {}", models::kMostLayers, models::kMostWidth));
  }
  config.ssm["layer"] = mixer.layer_name;
  config.ssm.update(mixer.fresh_settings(config.width, length));
  add_mixer_options(shape, config);
  for (const auto& edit : shape.edits) edit(config);
  add_other_blocks(shape, config);
  config.bidirectional = shape.masked.value_or(false);
  config.equivariant = shape.equivariant;
  if (config.equivariant && !config.bidirectional) throw UsageError("--equivariant is for --objective masked");
  config.alternating = shape.alternating;
  if (config.alternating && (!config.bidirectional || config.equivariant))
    throw UsageError("--alternating is for --objective masked, without --equivariant");
  return config;
}

}  // namespace dnamamba::pipelines
