#pragma once

#include <algorithm>
#include <cctype>
#include <string>
#include <string_view>

namespace dnamamba::io {

inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::transform(lower.begin(), lower.end(), lower.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return lower;
}

}  // namespace dnamamba::io
