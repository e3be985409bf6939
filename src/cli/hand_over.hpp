// Users type one name. `dnamamba` has no libtorch, and becomes dnamamba-train for what needs it.
#pragma once

#include <string>

#include "src/cli/command.hpp"

namespace dnamamba::cli {

// What training needs and does not have here, with the remedy. Empty if it can run.
std::string what_training_lacks();

// Returns only if this program can run the command, whose options are set from those values.
void hand_over_if_needed(const Command& command, const ConfigValues& values);

}  // namespace dnamamba::cli
