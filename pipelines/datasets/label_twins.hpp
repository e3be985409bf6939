#pragma once

#include "pipelines/datasets/targets.hpp"

namespace dnamamba::pipelines {

// Throws at the first row of a label that is another one mistyped, and would become a class of its own.
void refuse_label_twins(const LabelledRows& table, const std::vector<LabelCount>& labels);

}  // namespace dnamamba::pipelines
