#pragma once

#include <memory>

#include "io/sources/split.hpp"
#include "pipelines/datasets/base_labels.hpp"
#include "pipelines/training/objective.hpp"

namespace dnamamba::pipelines {

// A label for each base, as the model's card describes them. The labels must outlive it.
std::unique_ptr<Objective> make_label_objective(const models::Card& card, const BaseLabels& labels,
                                                const io::Split& split);

}  // namespace dnamamba::pipelines
