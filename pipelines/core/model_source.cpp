#include "pipelines/core/model_source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/base/error.hpp"
#include "io/base/files.hpp"
#include "io/base/log.hpp"
#include "models/model_folder.hpp"
#include "pipelines/core/training_record.hpp"

namespace dnamamba::pipelines {

models::Model open_model(const std::string& name) {
  const std::filesystem::path folder = models::find_model(name);
  models::Model model = models::load_model(folder);
  if (!model.config.reads_dna) throw Error(name + ": it is a study's model of another alphabet, and reads no DNA");
  io::note(fmt::format("model {}: {}, context {}, md5 {}", name.starts_with('@') ? name : folder.string(),
                       model.describe(), model.card.context ? std::to_string(*model.card.context) : "not stated",
                       model.card.checksums.at(models::kWeightsFile)));
  if (!beats_chance(model.card)) io::warn(name + " was no better than chance on its held-out data");
  return model;
}

void require_ability(const models::Card& card, const std::string& name, models::Ability ability) {
  if (const std::string_view why = card.why_it_cannot(ability); !why.empty())
    throw Error(fmt::format("{} cannot {}: {}", name, models::kAbilityNames[static_cast<size_t>(ability)], why));
}

void check_paths(const std::string& model, std::vector<std::string> inputs, const io::Outputs& outputs, bool force) {
  io::check_inputs(inputs);
  for (const std::string& file : models::model_files(model)) inputs.push_back(file);
  io::guard_outputs(outputs, inputs, force);
}

io::Producer producer_of(const std::string& name, const models::Card& card) {
  const auto head = card.checksums.find(models::kHeadFile);
  return {DNAMAMBA_VERSION, io::plain_name(name), card.checksums.at(models::kWeightsFile),
          head == card.checksums.end() ? "" : head->second, card.index ? card.index->spot_checksum : ""};
}

std::optional<int64_t> choose_context(std::optional<int64_t> asked, const models::Card& card) {
  if (asked == 0) return std::nullopt;
  if (asked) return asked;
  return card.index ? std::min(*card.context, models::kLongestTaxonPiece) : card.context;
}

}  // namespace dnamamba::pipelines
