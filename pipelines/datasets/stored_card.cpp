#include "pipelines/datasets/stored_card.hpp"

#include "models/model_folder.hpp"

namespace dnamamba::pipelines {

std::optional<models::Card> stored_card(const std::string& model) {
  if (model.empty()) return std::nullopt;
  const std::filesystem::path folder = model;
  if (!model.starts_with('@') && !std::filesystem::exists(folder / models::kCardFile) &&
      models::list_checkpoints(folder).empty())
    return std::nullopt;
  return models::read_card(models::find_model(model));
}

}  // namespace dnamamba::pipelines
