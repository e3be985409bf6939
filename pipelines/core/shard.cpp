#include <regex>

#include "io/base/error.hpp"
#include "pipelines/core/options.hpp"

namespace dnamamba::pipelines {

Shard Shard::parse(const std::string& value) {
  std::smatch match;
  if (value.size() < 20 && std::regex_match(value, match, std::regex("([0-9]{1,9})/([0-9]{1,9})"))) {
    const Shard shard{std::stoll(match[1]) - 1, std::stoll(match[2])};
    if (shard.index >= 0 && shard.index < shard.count) return shard;
  }
  throw UsageError("'" + value + "' is not I/N with I from 1 to N, such as 3/8");
}

std::string Shard::mark() const {
  return count == 1 ? "" : "shard_" + std::to_string(index + 1) + "_of_" + std::to_string(count);
}

std::optional<Shard> Shard::from_mark(std::string_view word) {
  constexpr size_t kLongestMark = 32;
  std::match_results<std::string_view::iterator> match;
  if (word.size() > kLongestMark ||
      !std::regex_match(word.begin(), word.end(), match, std::regex("shard_([1-9][0-9]{0,8})_of_([0-9]{1,9})")))
    return std::nullopt;
  const Shard shard{std::stoll(match[1]) - 1, std::stoll(match[2])};
  return shard.index < shard.count ? std::optional(shard) : std::nullopt;
}

}  // namespace dnamamba::pipelines
