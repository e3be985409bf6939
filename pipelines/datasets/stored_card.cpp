#include "pipelines/datasets/stored_card.hpp"

#include "models/model_folder.hpp"

namespace dnamamba::pipelines {

std::optional<models::Card> card_in_folder(const std::filesystem::path& folder) {
  if (!std::filesystem::exists(folder / models::kCardFile) && models::list_checkpoints(folder).empty())
    return std::nullopt;
  return models::read_card(models::find_model(folder));
}

std::optional<models::Card> stored_card(const std::string& model) {
  if (model.empty()) return std::nullopt;
  return model.starts_with('@') ? models::read_card(models::find_model(model)) : card_in_folder(model);
}

}  // namespace dnamamba::pipelines
