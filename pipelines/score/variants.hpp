#pragma once

#include "pipelines/score/score.hpp"

namespace dnamamba::pipelines {

// `score --variants`: the VCF again, with what the model makes of each ALT.
void score_variants(const ScoreOptions& options);

}  // namespace dnamamba::pipelines
