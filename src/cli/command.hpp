// How a subcommand declares itself. Only command_line.cpp knows CLI11, which is slow to compile.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace dnamamba::cli {

// Parses one value and stores it, or throws UsageError.
using Setter = std::function<void(const std::string&)>;

// Options of this group are in the man page, but not in --help.
inline constexpr const char* kHiddenGroup = "";

struct Option {
  enum class Kind : uint8_t { single, repeatable, flag, inputs };

  std::string names;  // such as "-o,--output"; the long name comes last
  std::string value_name;
  std::string help;
  Setter set;
  Kind kind = Kind::single;
  std::string group = "Options";
  bool may_be_absent = false;  // for inputs
};

using Options = std::vector<Option>;

struct Command {
  std::string name, summary, examples;
  Options options;
  std::function<int()> run;  // returns the exit code
  bool trains = false;       // so that only dnamamba-train can run it
};

// Values as they would be typed, by their option's long name.
using ConfigValues = std::map<std::string, std::vector<std::string>>;

// Such as "--output", or "inputs" for the positional files.
inline std::string long_name(const Option& option) { return option.names.substr(option.names.rfind(',') + 1); }

// Gives each of the command's options its values.
void set_options(const Command& command, const ConfigValues& values);

// Parses, runs the chosen command, and returns its exit code. `before_running` is called once its options are set.
int run_command_line(int argc, char** argv, const std::vector<Command>& commands,
                     void (*before_running)(const Command&, const ConfigValues&) = nullptr);

}  // namespace dnamamba::cli
