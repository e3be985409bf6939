#pragma once

#include "models/format/card.hpp"

namespace dnamamba::pipelines {

// The card of what `-m` names. Empty for no model, for another program's, and for one that a pipeline has yet to train.
std::optional<models::Card> stored_card(const std::string& model);

}  // namespace dnamamba::pipelines
