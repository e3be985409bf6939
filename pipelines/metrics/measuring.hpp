#pragma once

#include "io/sequence/genome.hpp"
#include "pipelines/engine/engine.hpp"
#include "pipelines/metrics/metrics.hpp"

namespace dnamamba::pipelines {

// A model's head on those windows. `truth_of` is given a window's contig.
Outcomes head_outcomes(const models::PreparedModel& prepared, const Runtime& runtime, const EngineSettings& settings,
                       const io::Genome& genome, const io::Intervals& windows,
                       const std::function<std::vector<double>(size_t)>& truth_of);

}  // namespace dnamamba::pipelines
