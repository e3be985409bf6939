// A resumed run keeps what it began with, though the defaults or the device may have changed since.
#pragma once

#include "models/format/card.hpp"
#include "pipelines/core/options.hpp"

namespace dnamamba::pipelines {

// Empty unless the options resume a run that has stored one.
std::optional<models::Card> resumed_card(const TrainingOptions& options);

// The model to start from, where the options name none.
std::string default_base_model(const std::optional<models::Card>& resumed);

// A run that began under an older `kSplitRule` goes on with the split that it stored in its folder.
void keep_split_of_resumed_run(const std::string& folder, const models::Card& resumed, const io::Genome& genome,
                               io::Split& split);

}  // namespace dnamamba::pipelines
