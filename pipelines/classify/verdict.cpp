#include "pipelines/classify/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace dnamamba::pipelines {
namespace {

using Clade = Profile::Clade;

constexpr double kMost = 0.5, kNearlyAll = 0.75, kWorthAWord = 0.01;

std::string percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

std::string_view plain_words(const io::Taxonomy& taxonomy, size_t taxon) {
  static const std::map<std::string_view, std::string_view> words{
      {"Bacteria", "bacteria"}, {"Archaea", "archaea"},       {"Viruses", "viruses"},   {"Eukaryota", "a eukaryote"},
      {"Fungi", "a fungus"},    {"Viridiplantae", "a plant"}, {"Metazoa", "an animal"}, {"Mammalia", "a mammal"}};
  for (; taxon != io::Taxonomy::kRoot; taxon = taxonomy.parent(taxon)) {
    if (const auto found = words.find(taxonomy[taxon].name); found != words.end()) return found->second;
  }
  return "organisms";
}

std::string_view plain_words(std::string_view reason) {
  if (reason == "bisulfite") return "bisulfite-converted DNA";
  return reason == "adapter" ? "adapters" : "short repeats";
}

// The largest, with their shares.
std::string list_of(std::span<const Clade> classes, const io::Taxonomy& taxonomy) {
  constexpr size_t kMostNamed = 3;
  std::string text;
  for (const Clade& each : classes.first(std::min(kMostNamed, classes.size())))
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", taxonomy[each.taxon].name, percent(each.share));
  if (classes.size() > kMostNamed) text += fmt::format(" and {} more", classes.size() - kMostNamed);
  return text;
}

// The lowest group that most of the sample is an unknown member of, or null.
const Clade* unknown_group(const Profile& estimate, const std::vector<int64_t>& direct_calls,
                           const io::Taxonomy& taxonomy) {
  const std::vector<int64_t> calls = taxonomy.clade_sums(direct_calls);
  const Clade* group = nullptr;
  double least = kMost;
  for (const Clade& clade : estimate.clades) {
    const size_t parent = group != nullptr ? group->taxon : io::Taxonomy::kRoot;
    if (taxonomy.parent(clade.taxon) != parent || clade.unknown <= least) continue;
    // The estimate adds up slight leanings, which even random reads have. So the calls that go this deep must agree.
    if (2 * calls[clade.taxon] <= calls[parent] - direct_calls[parent]) break;
    // Composition is too weak a sign to name a group that holds only a bare majority of its domain.
    if (group == nullptr) least = std::max(kMost, kNearlyAll * clade.unknown);
    group = &clade;
  }
  return group;
}

}  // namespace

std::string verdict(const Profile& estimate, const std::vector<int64_t>& direct_calls, const io::Taxonomy& taxonomy,
                    const std::vector<size_t>& sampled) {
  double set_aside = 0, unknown = estimate.unclassified;
  for (const auto& [reason, share] : estimate.set_aside) set_aside += share;
  if (set_aside > kMost) {
    const auto largest = std::ranges::max_element(estimate.set_aside, {}, [](const auto& each) { return each.second; });
    return fmt::format("mostly {} ({}), which this model cannot name", plain_words(largest->first), percent(set_aside));
  }
  if (estimate.clades.empty() && unknown == 0) return "there is no sequence to judge";

  std::vector<Clade> classes;
  const Clade* lowest_unknown = unknown_group(estimate, direct_calls, taxonomy);
  for (const Clade& clade : estimate.clades) {
    if (clade.depth == 1) unknown += clade.unknown;
    if (taxonomy.is_class(clade.taxon) && clade.share >= kWorthAWord) classes.push_back(clade);
  }
  std::ranges::sort(classes, std::greater(), [](const Clade& each) { return std::pair(each.share, each.taxon); });

  std::string text;
  std::span<const Clade> others = classes;
  if (!classes.empty() && classes[0].share > kMost) {
    text = fmt::format("mostly {} ({})", taxonomy[classes[0].taxon].name, percent(classes[0].share));
    if (std::ranges::count(sampled, classes[0].taxon) > 0) text += " or a close relative";
    others = others.subspan(1);
  } else if (lowest_unknown != nullptr) {
    text = fmt::format("mostly {} that this model does not know ({}, {})", plain_words(taxonomy, lowest_unknown->taxon),
                       taxonomy[lowest_unknown->taxon].name, percent(lowest_unknown->unknown));
    // The few hits that a sampled class needs are also what its relatives' conserved genes give.
    std::erase_if(classes, [&](const Clade& each) {
      return std::ranges::count(sampled, each.taxon) > 0 && taxonomy.contains(lowest_unknown->taxon, each.taxon);
    });
    others = classes;
  } else if (unknown > kMost) {
    text = fmt::format("mostly sequence that this model does not know ({})", percent(unknown));
  } else {
    text = classes.empty() ? "a mixture of many species" : "a mixture of " + list_of(classes, taxonomy);
    return unknown < kWorthAWord ? text : fmt::format("{}; {} is unknown to this model", text, percent(unknown));
  }
  return others.empty() ? text : text + ", with " + list_of(others, taxonomy);
}

}  // namespace dnamamba::pipelines
