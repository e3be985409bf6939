#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string>
#include <vector>

#include "io/base/error.hpp"
#include "io/base/text.hpp"

namespace dnamamba::pipelines {

// The entry of the table that an option's value names, in any case. Otherwise the error lists them all.
template <class Table, class Member>
const auto& find_named(const Table& table, Member name_of, std::string_view option, std::string name) {
  name = io::lower_case(name);
  std::vector<std::string_view> names;
  for (const auto& entry : table) {
    if (entry.*name_of == name) return entry;
    names.emplace_back(entry.*name_of);
  }
  throw UsageError(fmt::format("{}: '{}' is not one of {}", option, name, fmt::join(names, ", ")));
}

}  // namespace dnamamba::pipelines
