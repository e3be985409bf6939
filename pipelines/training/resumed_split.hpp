#pragma once

#include "pipelines/core/options.hpp"

namespace dnamamba::pipelines {

// A run that began under the first rules goes on with the split that it stored.
void keep_split_of_resumed_run(const TrainingOptions& options, const io::Genome& genome, io::Split& split);

}  // namespace dnamamba::pipelines
