#pragma once

#include "pipelines/chain/chain.hpp"

namespace dnamamba::pipelines {

// Reads every input of the work that is still to do, throwing what that work would, and writes nothing.
// Returns a table of `work action reason`.
std::string check_and_plan(const Chain& chain, Manifest& manifest);

models::Card card_of(const std::string& model);

}  // namespace dnamamba::pipelines
