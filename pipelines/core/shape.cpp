#include "pipelines/core/shape.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/base/error.hpp"
#include "io/base/line_reader.hpp"
#include "io/base/text.hpp"
#include "models/blocks/block.hpp"

namespace dnamamba::pipelines {
namespace {

template <class Table, class Member>
const auto& find_named(const Table& table, Member name_of, std::string_view option, std::string name) {
  name = io::lower_case(name);
  std::vector<std::string_view> names;
  for (const auto& entry : table) {
    if (entry.*name_of == name) return entry;
    names.emplace_back(entry.*name_of);
  }
  throw UsageError(fmt::format("{}: '{}' is not one of {}", option, name, fmt::join(names, ", ")));
}

void add_mixer_options(const ShapeOptions& shape, models::Config& config) {
  const std::string& mixer = models::mixer_of(config).option_name;
  if (shape.mimo_rank) {
    if (mixer != "mamba3" || *shape.mimo_rank > models::kMostMimoRank)
      throw UsageError(fmt::format("--mimo-rank is for --mixer mamba3, and at most {}", models::kMostMimoRank));
    if (*shape.mimo_rank > 1) config.ssm.update({{"is_mimo", true}, {"mimo_rank", *shape.mimo_rank}});
  }
  if (shape.negative_eigenvalues) {
    if (mixer != "gated-deltanet") throw UsageError("--negative-eigenvalues is for --mixer gated-deltanet");
    config.ssm["allow_neg_eigval"] = true;
  }
}

// The ablations of the two papers.
void add_switches(const ShapeOptions& shape, models::Config& config) {
  using Key = std::pair<std::string, std::string>;
  static const std::vector<Key> selective{{"delta", "fixed_delta"}, {"b", "fixed_B"}, {"c", "fixed_C"}, {"none", ""}};
  static const std::vector<Key> parts{{"rotation", "no_rotation"}, {"trapezoid", "no_trapezoid"}, {"bias", "no_bias"}};
  const std::string& mixer = models::mixer_of(config).option_name;
  if (shape.states) {
    if (!mixer.starts_with("mamba") && mixer != "h3" && mixer != "s4d")
      throw UsageError("--states is for the Mambas, h3 and s4d");
    config.ssm["d_state"] = *shape.states;
  }
  if (shape.selective) {
    if (mixer != "mamba1") throw UsageError("--selective is for --mixer mamba1");
    config.ssm.update({{"fixed_delta", true}, {"fixed_B", true}, {"fixed_C", true}});
    for (const std::string_view name : io::split_fields(*shape.selective, ", "))
      config.ssm.erase(find_named(selective, &Key::first, "--selective", std::string(name)).second);
  }
  if (mixer != "mamba3" && (shape.convolution || !shape.without.empty()))
    throw UsageError("--without and --convolution are for --mixer mamba3");
  for (const std::string& name : shape.without)
    config.ssm[find_named(parts, &Key::first, "--without", name).second] = true;
  if (shape.unit_steps) config.ssm["unit_steps"] = true;
  if (shape.convolution) config.ssm["convolution"] = true;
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
  config.ssm.update(mixer.fresh_settings(config.width));
  if (config.ssm.contains("l_max")) config.ssm["l_max"] = length;
  config.reads_dna = !shape.alphabet;
  config.vocabulary_rows = std::max(models::kVocabularyRows, shape.alphabet.value_or(0));
  add_mixer_options(shape, config);
  add_switches(shape, config);
  add_other_blocks(shape, config);
  config.bidirectional = shape.masked.value_or(false);
  config.equivariant = shape.equivariant;
  if (config.equivariant && !config.bidirectional) throw UsageError("--equivariant is for --objective masked");
  return config;
}

}  // namespace dnamamba::pipelines
