#include "src/cli/config_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <algorithm>
#include <utility>

#include "io/base/error.hpp"
#include "io/base/line_reader.hpp"

namespace dnamamba::cli {
namespace {

// Through the one text reader, so line ends, pipes and compression are as for any input.
toml::table parse(const std::string& path) {
  constexpr size_t kLongest = size_t{16} << 20U;
  std::string text;
  int64_t lines_so_far = 1;
  for (io::LineReader lines{io::InputFile(path)}; !lines.done(); lines.advance()) {
    const size_t line_ends = lines.line_number() - std::exchange(lines_so_far, lines.line_number());
    const std::string_view line = lines.whole_line(kLongest - 1);
    if (text.size() + line_ends + line.size() > kLongest) lines.fail("a config file may hold at most 16 MiB");
    text.append(line_ends, '\n').append(line);
  }
  try {
    return toml::parse(text, path);
  } catch (const toml::parse_error& failure) {
    throw UsageError(
        fmt::format("{}: line {}: not valid TOML: {}", path, failure.source().begin.line, failure.description()));
  }
}

[[noreturn]] void fail(const toml::node& node, std::string_view key, std::string_view cause) {
  throw UsageError(fmt::format("{}: line {}: '{}' {}", *node.source().path, node.source().begin.line, key, cause));
}

std::string as_typed(const toml::node& node, std::string_view key) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* integer = node.as_integer()) return std::to_string(integer->get());
  if (const auto* number = node.as_floating_point()) return fmt::format("{}", number->get());
  fail(node, key, "takes a number, or text in quotes");
}

std::vector<std::string> values_for(const Option& option, const toml::node& node, std::string_view key) {
  if (option.kind == Option::Kind::flag) {
    if (!node.is_boolean()) fail(node, key, "takes true or false");
    return node.as_boolean()->get() ? std::vector<std::string>{"true"} : std::vector<std::string>{};
  }
  if (!node.is_array()) return {as_typed(node, key)};
  if (option.kind == Option::Kind::single) fail(node, key, "takes one value");
  std::vector<std::string> values;
  for (const toml::node& element : *node.as_array()) values.push_back(as_typed(element, key));
  return values;
}

void add_value(const Command& command, std::string_view key, const toml::node& node, ConfigValues& values) {
  std::string name(key);
  std::replace(name.begin(), name.end(), '_', '-');
  const auto option = std::find_if(command.options.begin(), command.options.end(), [&](const Option& other) {
    return long_name(other) == (other.kind == Option::Kind::inputs ? name : "--" + name);
  });
  if (option == command.options.end()) fail(node, key, fmt::format("is not an option of `dnamamba {}`", command.name));
  if (!values.emplace(long_name(*option), values_for(*option, node, key)).second) fail(node, key, "is given twice");
}

}  // namespace

ConfigValues read_config_file(const std::string& path, const Command& command) {
  ConfigValues values;
  for (const auto& [key, node] : parse(path)) {
    if (key.str() == command.name && node.is_table()) {
      for (const auto& [inner_key, inner_node] : *node.as_table())
        add_value(command, inner_key.str(), inner_node, values);
    } else {
      add_value(command, key.str(), node, values);
    }
  }
  return values;
}

struct PipelineFile::Tables {
  toml::table all;
};

PipelineFile::PipelineFile(const std::string& path, const std::vector<std::string>& stages, const Command& general)
    : name_(io::input_name(path)), tables_(std::make_shared<Tables>(parse(path))) {
  const std::string choices = fmt::format("[{}]", fmt::join(stages, "], ["));
  for (const auto& [key, node] : tables_->all) {
    if (std::find(stages.begin(), stages.end(), key.str()) != stages.end()) {
      if (!node.is_table()) fail(node, key.str(), fmt::format("must be one section, written [{}]", key.str()));
    } else if (node.is_table()) {
      fail(node, key.str(), "is not one of " + choices);
    } else {
      add_value(general, key.str(), node, general_);
    }
  }
  if (std::none_of(stages.begin(), stages.end(), [&](const std::string& stage) { return has(stage); }))
    throw UsageError(fmt::format("{}: it has none of {}", name_, choices));
}

bool PipelineFile::has(const std::string& stage) const { return tables_->all.contains(stage); }

ConfigValues PipelineFile::values(const Command& stage) const {
  ConfigValues values;
  for (const auto& [key, node] : *tables_->all[stage.name].as_table()) add_value(stage, key.str(), node, values);
  values.insert(general_.begin(), general_.end());
  std::erase_if(values, [](const auto& entry) { return entry.second.empty(); });
  return values;
}

}  // namespace dnamamba::cli
