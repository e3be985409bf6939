#pragma once

#include <memory>

#include "io/sources/split.hpp"
#include "pipelines/training/objective.hpp"

namespace dnamamba::pipelines {

// Predict each base from those before it, or if `masked` 15% of them from those on both sides, on a random strand.
// N is read, but never a target. The genome must outlive the result.
std::unique_ptr<Objective> make_base_objective(const io::Genome& genome, const io::Split& split, bool masked = false);

}  // namespace dnamamba::pipelines
