// What the text readers do to one line or field.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

#include "io/base/line_reader.hpp"

namespace dnamamba::io {

inline std::string_view trim_end(std::string_view text) { return text.substr(0, text.find_last_not_of(kBlanks) + 1); }

inline std::string_view trim(std::string_view text) {
  return trim_end(text.substr(std::min(text.size(), text.find_first_not_of(kBlanks))));
}

inline bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

// Empty unless all of the text is a decimal integer that fits.
inline std::optional<int64_t> parse_integer(std::string_view text) {
  int64_t value = 0;
  const auto [end, status] = std::from_chars(text.begin(), text.end(), value);
  return status == std::errc{} && end == text.end() ? std::optional(value) : std::nullopt;
}

}  // namespace dnamamba::io
