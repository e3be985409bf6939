// Setters for the kinds of value that options take. Each keeps a reference to its target.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "io/base/error.hpp"
#include "io/base/units.hpp"
#include "src/cli/command.hpp"

namespace dnamamba::cli {

template <class Target, class Parse>
Setter parsed(Target& target, Parse parse) {
  return [&target, parse = std::move(parse)](const std::string& value) { target = parse(value); };
}

template <class Target>
Setter text(Target& target) {
  return [&target](const std::string& value) { target = value; };
}

template <class Target, class Parse>
Setter above_zero(Target& target, Parse parse) {
  return parsed(target, [parse](const std::string& value) {
    const auto number = parse(value);
    if (number <= 0) throw UsageError("it must be above 0");
    return number;
  });
}

template <class Target>
Setter count(Target& target) {
  return above_zero(target, io::parse_count);
}

template <class Target>
Setter fraction(Target& target) {
  return parsed(target, [](const std::string& value) {
    const double number = io::parse_number(value);
    if (number > 1) throw UsageError("it must be from 0 to 1");
    return number;
  });
}

template <class Target>
Setter choice(Target& target, std::vector<std::pair<std::string, Target>> choices) {
  return parsed(target, [choices = std::move(choices)](const std::string& value) {
    std::string names;
    for (const auto& [name, meaning] : choices) {
      if (name == value) return meaning;
      names += (names.empty() ? "" : ", ") + name;
    }
    throw UsageError("'" + value + "' is not one of " + names);
  });
}

inline Setter collect(std::vector<std::string>& target) {
  return [&target](const std::string& value) { target.push_back(value); };
}

inline Option flag(std::string names, std::string help, bool& target) {
  return {std::move(names), "", std::move(help), [&target](const std::string&) { target = true; }, Option::Kind::flag};
}

}  // namespace dnamamba::cli
