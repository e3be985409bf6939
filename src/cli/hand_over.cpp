#include "src/cli/hand_over.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "experiments/options/needs_baselines.hpp"
#include "io/base/error.hpp"
#include "io/base/files.hpp"

namespace dnamamba::cli {
namespace {

std::filesystem::path training_program() {
  return std::filesystem::canonical("/proc/self/exe").parent_path() / "dnamamba-train";
}

// From the values, because a config file may have been a pipe, which cannot be read again.
std::vector<std::string> words_of(const Command& command, const ConfigValues& values) {
  std::vector<std::string> words{training_program(), command.name};
  for (const Option& option : command.options) {
    const auto given = values.find(long_name(option));
    if (given == values.end()) continue;
    for (const std::string& value : given->second) {
      if (option.kind == Option::Kind::inputs) {
        words.push_back(value.size() > 1 && value.starts_with('-') ? "./" + value : value);
      } else {
        words.push_back(option.kind == Option::Kind::flag ? given->first : given->first + '=' + value);
      }
    }
  }
  return words;
}

}  // namespace

std::string what_training_lacks() {
  if (!std::filesystem::exists(training_program())) {
    return fmt::format("{}, which is not installed; `make build` builds it, and `make install` installs it",
                       training_program().string());
  }
  // A wheel's libtorch is another package, which only its launcher can look for.
  const char* lack = std::getenv("DNAMAMBA_TRAINING_LACKS");
  return lack == nullptr ? "" : lack;
}

void hand_over_if_needed(const Command& command, const ConfigValues& values) {
  const auto model = values.find("--model");
  const bool has_baselines = model != values.end() && experiments::needs_baselines(model->second.at(0));
  if (!command.trains && !has_baselines) return;
  if (const std::string lack = what_training_lacks(); !lack.empty())
    throw Error(fmt::format("{} needs {}", command.trains ? '`' + command.name + '`' : model->second[0], lack));

  // The process stays the same one, with its signals, its files and its environment.
  std::vector<std::string> words = words_of(command, values);
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execv(arguments[0], arguments.data());
  io::fail_with_errno(words[0], "cannot run it");
}

}  // namespace dnamamba::cli
