#include "io/sequence/contig_names.hpp"

#include <fmt/core.h>

#include <regex>

#include "io/base/log.hpp"
#include "io/base/text.hpp"

namespace dnamamba::io {

std::string contig_key(std::string_view name) {
  constexpr size_t kLongestAlias = 64;
  static const std::regex human_refseq(R"(nc_0000(0[1-9]|1[0-9]|2[0-4])\.[0-9]+)");
  static const std::regex ucsc_scaffold(R"([0-9a-z]+_([a-z]{2}[0-9]{6})v([0-9]+)(_random|_alt|_fix)?)");
  std::string key = lower_case(name);
  const bool is_ucsc = key.starts_with("chr");
  if (is_ucsc) key.erase(0, 3);
  if (key == "m" || key == "nc_012920.1") return "mt";
  if (key.size() > kLongestAlias) return key;
  std::smatch parts;
  if (key.starts_with("nc_") && std::regex_match(key, parts, human_refseq)) {
    if (parts[1] == "23") return "x";
    return parts[1] == "24" ? "y" : std::to_string(std::stoi(parts[1]));
  }
  if (is_ucsc && std::regex_match(key, parts, ucsc_scaffold)) return parts[1].str() + '.' + parts[2].str();
  return key;
}

std::string other_spelling(std::string_view name) {
  const bool has_prefix = lower_case(name).starts_with("chr");
  if (contig_key(name) == "mt") return has_prefix ? "MT" : "chrM";
  return has_prefix ? std::string(name.substr(3)) : "chr" + std::string(name);
}

void ContigNames::add(const std::string& name) {
  if (names_.emplace(name, count_++).second) by_key_[contig_key(name)].push_back(name);
}

std::optional<std::string> ContigNames::match(const std::string& name) const {
  if (names_.contains(name)) return name;
  const auto found = by_key_.find(contig_key(name));
  if (found == by_key_.end() || found->second.size() > 1) return std::nullopt;
  return found->second[0];
}

std::optional<std::string> ContigNames::find(const std::string& name) {
  std::optional<std::string> found = match(name);
  if (found && found != name && !has_noted_) {
    note(fmt::format("contig '{}' is taken for the reference's '{}', and others likewise", name, *found));
    has_noted_ = true;
  }
  return found;
}

std::optional<size_t> ContigNames::find_index(const std::string& name) {
  const std::optional<std::string> found = find(name);
  return found ? std::optional(names_.at(*found)) : std::nullopt;
}

}  // namespace dnamamba::io
