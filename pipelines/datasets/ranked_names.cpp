#include "pipelines/datasets/ranked_names.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "io/base/text.hpp"

namespace dnamamba::pipelines {
namespace {

constexpr std::array<std::string_view, 9> kMainRanks{"domain", "kingdom", "phylum",  "class", "order",
                                                     "family", "genus",   "species", "strain"};
constexpr int kDepthOfRank = 4;  // leaves room for super-, sub- and infra-

std::optional<int> depth_of_rank(const std::string& rank) {
  for (const auto& [prefix, step] : {std::pair<std::string, int>{"", 0}, {"super", -1}, {"sub", 1}, {"infra", 2}}) {
    if (!rank.starts_with(prefix)) continue;
    const auto* found = std::ranges::find(kMainRanks, rank.substr(prefix.size()));
    if (found != kMainRanks.end()) return kDepthOfRank * static_cast<int>(found - kMainRanks.begin()) + step;
  }
  return std::nullopt;
}

}  // namespace

RankedNames::RankedNames(const io::Sheet& sheet) {
  for (const io::Sheet::Row& row : sheet.rows()) {
    const std::string rank = io::lower_case(row["rank"]);
    if (const auto depth = depth_of_rank(rank)) ranks_[row["class"]][*depth] = rank;
  }
  // A parent needs no row of its own, so one that has its child's name is taken to be of the next main rank.
  for (const io::Sheet::Row& row : sheet.rows()) {
    const std::optional<int> depth = depth_of(row);
    if (row["parent"] != row["class"] || depth <= 0 || ranks_.at(row["class"]).begin()->first < depth) continue;
    const int above = (*depth - 1) / kDepthOfRank;
    ranks_.at(row["class"])[kDepthOfRank * above] = kMainRanks[above];
  }
}

// A row without a rank is of the lowest that its name has.
std::optional<int> RankedNames::depth_of(const io::Sheet::Row& row) const {
  if (const auto own = depth_of_rank(io::lower_case(row["rank"]))) return own;
  const auto ranks = ranks_.find(row["class"]);
  return ranks == ranks_.end() ? std::nullopt : std::optional(ranks->second.rbegin()->first);
}

std::string RankedNames::name_at(const std::string& name, int depth) const {
  const Ranks& ranks = ranks_.at(name);
  return depth == ranks.rbegin()->first ? name : name + " (" + ranks.at(depth) + ')';
}

// Only leaves have files, so two rows with files and one name are one class whatever their ranks.
std::string RankedNames::taxon_of(const io::Sheet::Row& row) const {
  const std::optional<int> depth = depth_of(row);
  return depth && row.unless_missing("file").empty() ? name_at(row["class"], *depth) : row["class"];
}

std::string RankedNames::parent_of(const io::Sheet::Row& row) const {
  std::string parent = row.unless_missing("parent");
  const auto ranks = ranks_.find(parent);
  if (ranks == ranks_.end()) return parent;
  const auto below = ranks->second.lower_bound(depth_of(row).value_or(std::numeric_limits<int>::max()));
  return below == ranks->second.begin() ? parent : name_at(parent, std::prev(below)->first);
}

}  // namespace dnamamba::pipelines
