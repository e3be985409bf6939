#include "io/sequence/held_out_contigs.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "io/base/checksum.hpp"
#include "io/sequence/contig_names.hpp"

namespace dnamamba::io {
namespace {

// Such as 7, or a fly's 2L.
bool is_numbered(const std::string& key) {
  return !key.empty() && key.size() <= 3 && std::isdigit(static_cast<unsigned char>(key[0])) != 0;
}

bool is_sex_or_organelle(const std::string& key) {
  static const std::set<std::string> keys{"x", "y", "z", "w", "mt", "mito", "mtdna", "pt", "c"};
  return keys.contains(key);
}

}  // namespace

std::set<std::string> choose_held_out_contigs(const std::map<std::string, int64_t>& sizes, int64_t wanted) {
  const bool has_numbers =
      std::ranges::any_of(sizes, [](const auto& each) { return is_numbered(contig_key(each.first)); });
  std::multimap<std::string, std::string> by_hash;
  for (const auto& [name, size] : sizes) {
    const std::string key = contig_key(name);
    if (size > 0 && (has_numbers ? is_numbered(key) : !is_sex_or_organelle(key)))
      by_hash.emplace(Checksum().add(key).finish(), name);
  }
  std::set<std::string> chosen;
  int64_t taken = 0;
  for (const auto& [hash, name] : by_hash) {
    if (std::abs(taken + sizes.at(name) - wanted) >= std::abs(taken - wanted)) continue;
    chosen.insert(name);
    taken += sizes.at(name);
  }
  if (2 * taken >= wanted) return chosen;
  // A genome of a few chromosomes has none so small.
  for (const auto& [hash, name] : by_hash) {
    if (sizes.at(name) >= wanted && sizes.at(name) <= 3 * wanted) return {name};
  }
  return {};
}

}  // namespace dnamamba::io
