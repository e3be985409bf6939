#pragma once

#include "pipelines/core/options.hpp"

namespace dnamamba::pipelines {

// The version of the rules that choose held-out rows and regions. A card without it is of the first.
inline constexpr const char* kSplitRuleKey = "split_rule";
inline constexpr int kSplitRule = 2;

// A run that began under the first rules goes on with the split that it stored.
void keep_split_of_resumed_run(const TrainingOptions& options, const io::Genome& genome, io::Split& split);

}  // namespace dnamamba::pipelines
