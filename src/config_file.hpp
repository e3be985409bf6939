#pragma once

#include <map>
#include <string>
#include <vector>

#include "src/command.hpp"

namespace dnamamba::cli {

// Values as they would be typed, by their option's long name.
using ConfigValues = std::map<std::string, std::vector<std::string>>;

// Such as "--output", or "inputs" for the positional files.
inline std::string long_name(const Option& option) { return option.names.substr(option.names.rfind(',') + 1); }

// Keys are long names without their dashes, at the top or in a table named after the command.
// Any other key is an error.
ConfigValues read_config_file(const std::string& path, const Command& command);

}  // namespace dnamamba::cli
