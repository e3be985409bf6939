#include "pipelines/model_source.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cctype>

#include "io/error.hpp"
#include "io/log.hpp"
#include "models/model_folder.hpp"

namespace dnamamba::pipelines {
namespace {

template <class Table, class Member>
const auto& find_named(const Table& table, Member name_of, std::string_view option, std::string name) {
  for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  std::vector<std::string_view> names;
  for (const auto& entry : table) {
    if (entry.*name_of == name) return entry;
    names.emplace_back(entry.*name_of);
  }
  throw UsageError(fmt::format("{}: '{}' is not one of {}", option, name, fmt::join(names, ", ")));
}

}  // namespace

models::Model open_model(const std::string& name, const Runtime& runtime) {
  const std::filesystem::path folder = models::find_model(name);
  models::Model model = models::load_model(folder, runtime.device());
  io::note(fmt::format("model {}: {}, context {}, md5 {}", name.starts_with('@') ? name : folder.string(),
                       model.describe(), model.card.context ? std::to_string(*model.card.context) : "not stated",
                       model.card.checksums.at(models::kWeightsFile)));
  return model;
}

models::Config config_for(const ShapeOptions& shape) {
  const auto& preset = find_named(models::kPresets, &models::Preset::name, "--preset",
                                  shape.preset.value_or(std::string(models::kDefaultPreset)));
  const auto& mixer = find_named(models::mixers(), &models::Mixer::option_name, "--mixer",
                                 shape.mixer.value_or(models::mixers().front().option_name));
  models::Config config;
  config.layers = shape.layers.value_or(preset.layers);
  config.width = shape.width.value_or(preset.width);
  config.ssm["layer"] = mixer.layer_name;
  if (config.layers > models::kMostLayers || config.width > models::kMostWidth) {
    throw UsageError(fmt::format("a model has at most {} layers of width {}", models::kMostLayers, models::kMostWidth));
  }
  return config;
}

}  // namespace dnamamba::pipelines
