#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "io/base/line_reader.hpp"

namespace dnamamba::test {

using Row = std::map<std::string, std::string>;

inline std::vector<Row> parse_table(const std::string& tsv) {
  const auto lines = io::split_fields(tsv, "\n");
  std::vector<Row> rows;
  for (size_t i = 1; i < lines.size(); ++i) {
    const auto names = io::split_fields(lines[0], "\t"), fields = io::split_fields(lines[i], "\t");
    EXPECT_EQ(fields.size(), names.size()) << lines[i];
    Row& row = rows.emplace_back();
    for (size_t j = 0; j < std::min(names.size(), fields.size()); ++j) row.emplace(names[j], fields[j]);
  }
  return rows;
}

// NaN, which is near nothing, unless the whole field is a number.
inline double number_in(const std::string& field) {
  char* end = nullptr;
  const double number = std::strtod(field.c_str(), &end);
  return *end == '\0' ? number : std::nan("");
}

// Equal text, except that numbers may differ by the tolerance.
inline void expect_same_table(const std::string& actual, const std::string& expected, double tolerance) {
  const auto left = io::split_fields(actual, "\t\n"), right = io::split_fields(expected, "\t\n");
  ASSERT_EQ(left.size(), right.size());
  ASSERT_FALSE(left.empty());
  for (size_t i = 0; i < left.size(); ++i) {
    if (left[i] == right[i]) continue;
    const double wanted = number_in(std::string(right[i]));
    ASSERT_NEAR(number_in(std::string(left[i])), wanted, tolerance * std::max(1.0, std::abs(wanted)))
        << "field " << i << " is '" << left[i] << "', not '" << right[i] << "'";
  }
}

// By name, because a later version may add columns.
inline void expect_stored_columns(const std::string& actual, const std::string& stored) {
  const std::vector<Row> rows = parse_table(actual), wanted = parse_table(stored);
  ASSERT_EQ(rows.size(), wanted.size());
  ASSERT_FALSE(rows.empty());
  for (size_t i = 0; i < rows.size(); ++i) {
    for (const auto& [column, value] : wanted[i]) expect_same_table(rows[i].at(column), value, 1e-4);
  }
}

}  // namespace dnamamba::test
