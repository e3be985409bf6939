#pragma once

#include <filesystem>

#include "models/format/card.hpp"

namespace dnamamba::pipelines {

// The card of a run's model, or else of its last checkpoint. Empty if the folder has neither.
std::optional<models::Card> card_in_folder(const std::filesystem::path& folder);

// The card of what `-m` names. Empty for no model, for another program's, and for one that a pipeline has yet to train.
std::optional<models::Card> stored_card(const std::string& model);

}  // namespace dnamamba::pipelines
