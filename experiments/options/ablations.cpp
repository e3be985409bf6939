#include "experiments/options/ablations.hpp"

#include "io/base/line_reader.hpp"
#include "models/blocks/mixers.hpp"
#include "pipelines/core/find_named.hpp"

namespace dnamamba::experiments {
namespace {

using pipelines::ShapeOptions;

// A part's name, and its key in ssm_cfg.
using PartKey = std::pair<std::string, std::string>;

void require_mixer(const models::Config& config, const std::string& mixer, const std::string& option) {
  if (models::mixer_of(config).option_name != mixer) throw UsageError(option + " is for --mixer " + mixer);
}

}  // namespace

ShapeOptions with_selective(ShapeOptions shape, const std::string& parts) {
  shape.edit_options["selective"] = parts;
  shape.edits.emplace_back([parts](models::Config& config) {
    static const std::vector<PartKey> keys{{"delta", "fixed_delta"}, {"b", "fixed_B"}, {"c", "fixed_C"}, {"none", ""}};
    require_mixer(config, "mamba1", "--selective");
    config.ssm.update({{"fixed_delta", true}, {"fixed_B", true}, {"fixed_C", true}});
    for (const std::string_view name : io::split_fields(parts, ", "))
      config.ssm.erase(pipelines::find_named(keys, &PartKey::first, "--selective", std::string(name)).second);
  });
  return shape;
}

ShapeOptions without_part(ShapeOptions shape, const std::string& part) {
  shape.edit_options["without"].push_back(part);
  shape.edits.emplace_back([part](models::Config& config) {
    static const std::vector<PartKey> keys{
        {"rotation", "no_rotation"}, {"trapezoid", "no_trapezoid"}, {"bias", "no_bias"}};
    require_mixer(config, "mamba3", "--without");
    config.ssm[pipelines::find_named(keys, &PartKey::first, "--without", part).second] = true;
  });
  return shape;
}

ShapeOptions with_convolution(ShapeOptions shape) {
  shape.edit_options["convolution"] = true;
  shape.edits.emplace_back([](models::Config& config) {
    require_mixer(config, "mamba3", "--convolution");
    config.ssm["convolution"] = true;
  });
  return shape;
}

ShapeOptions with_unit_steps(ShapeOptions shape) {
  shape.edits.emplace_back([](models::Config& config) { config.ssm["unit_steps"] = true; });
  return shape;
}

ShapeOptions with_alphabet(ShapeOptions shape, int64_t symbols) {
  shape.edits.emplace_back([symbols](models::Config& config) {
    config.reads_dna = false;
    config.vocabulary_rows = std::max(models::kVocabularyRows, symbols);
  });
  return shape;
}

}  // namespace dnamamba::experiments
