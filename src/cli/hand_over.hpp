// Users type one name. `dnamamba` has no libtorch, and becomes dnamamba-train for what needs it.
#pragma once

#include <filesystem>

#include "src/cli/command.hpp"

namespace dnamamba::cli {

// Beside this program, whether it is there or not.
std::filesystem::path training_program();

// Returns only if this program can run the command, whose options are set from those values.
void hand_over_if_needed(const Command& command, const ConfigValues& values);

}  // namespace dnamamba::cli
