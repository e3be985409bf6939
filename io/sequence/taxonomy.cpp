#include "io/sequence/taxonomy.hpp"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <numeric>

#include "io/base/error.hpp"
#include "io/base/json.hpp"
#include "io/base/text.hpp"

namespace dnamamba::io {

Taxonomy::Taxonomy(const std::vector<std::string>& classes, const std::vector<Taxon>& described, Kind kind)
    : kind_(kind), class_count_(classes.size()), taxa_{{.name = "root"}} {
  std::map<std::string, size_t> by_name{{"", kRoot}};
  const auto index_of = [&](const std::string& name) {
    const auto [entry, is_new] = by_name.emplace(name, taxa_.size());
    if (is_new) taxa_.push_back({.name = name});
    return entry->second;
  };
  for (size_t label = 0; label < classes.size(); ++label) {
    if (index_of(classes[label]) != of_class(label))
      throw Error(fmt::format("the class '{}' needs a name of its own", classes[label]));
  }
  for (const Taxon& taxon : described) {
    const size_t index = index_of(taxon.name);
    if (index == kRoot) throw Error("a taxon has no name");
    taxa_[index] = taxon;
    index_of(taxon.parent);
  }

  parents_.resize(size());
  children_.resize(size());
  for (size_t taxon = 1; taxon < size(); ++taxon) {
    parents_[taxon] = by_name.at(taxa_[taxon].parent);
    children_[parents_[taxon]].push_back(taxon);
  }
  order_by_depth();
  for (size_t taxon = 1; taxon < size(); ++taxon) {
    if (is_class(taxon) && !children_[taxon].empty()) {
      throw Error(
          fmt::format("'{0}' has genomes and is the parent of '{1}'; move them to a class below it, such as "
                      "'other {0}'",
                      taxa_[taxon].name, taxa_[children_[taxon][0]].name));
    }
    if (!is_open() && !is_class(taxon) && children_[taxon].empty())
      throw Error(fmt::format("'{}' has no file and is the parent of nothing; give it either", taxa_[taxon].name));
  }
  check_taxids();
  std::vector<size_t> own(size());
  std::fill_n(own.begin() + 1, class_count_, 1);
  classes_within_ = clade_sums(std::move(own));
}

void Taxonomy::order_by_depth() {
  constexpr size_t kDeepest = 100;
  depths_.resize(size());
  for (size_t taxon = 1; taxon < size(); ++taxon) {
    for (size_t above = taxon; above != kRoot; above = parents_[above]) {
      if (++depths_[taxon] > kDeepest) {
        throw Error(
            fmt::format("the parents of '{}' go round in a circle, or are over {} deep; end them with an empty "
                        "parent",
                        taxa_[taxon].name, kDeepest));
      }
    }
  }
  deepest_first_.resize(size() - 1);
  std::iota(deepest_first_.begin(), deepest_first_.end(), 1);
  std::sort(deepest_first_.begin(), deepest_first_.end(), [&](size_t left, size_t right) {
    return std::pair(depths_[left], right) > std::pair(depths_[right], left);
  });
}

void Taxonomy::check_taxids() const {
  std::map<int64_t, std::string_view> names;
  for (const Taxon& taxon : taxa_) {
    if (taxon.taxid == 0) continue;
    if (taxon.taxid < 2 || taxon.taxid >= kFirstStandInTaxid) {
      throw Error(fmt::format("the taxid of '{}' must be from 2 to {}, as 1 is the root's", taxon.name,
                              kFirstStandInTaxid - 1));
    }
    if (const auto [other, is_new] = names.emplace(taxon.taxid, taxon.name); !is_new) {
      throw Error(
          fmt::format("'{}' and '{}' both have taxid {}; give each its own", other->second, taxon.name, taxon.taxid));
    }
  }
}

bool Taxonomy::contains(size_t clade, size_t taxon) const {
  while (taxon != clade && taxon != kRoot) taxon = parents_[taxon];
  return taxon == clade;
}

size_t Taxonomy::common_ancestor(size_t first, size_t second) const {
  while (first != second) {
    size_t& deeper = depths_[first] > depths_[second] ? first : second;
    deeper = parents_[deeper];
  }
  return first;
}

size_t Taxonomy::domain_of(size_t taxon) const {
  while (parents_[taxon] != kRoot) taxon = parents_[taxon];
  return taxon;
}

int64_t Taxonomy::number(size_t taxon) const {
  if (taxon == kRoot) return 0;
  return taxa_[taxon].taxid != 0 ? taxa_[taxon].taxid : kFirstStandInTaxid + static_cast<int64_t>(taxon);
}

std::optional<size_t> Taxonomy::find(const std::string& text) const {
  std::optional<size_t> by_number, by_common_name;
  std::vector<size_t> in_any_case;
  for (size_t taxon = 1; taxon < size(); ++taxon) {
    if (taxa_[taxon].name == text) return taxon;
    if (std::to_string(number(taxon)) == text) by_number = taxon;
    if (strcasecmp(taxa_[taxon].name.c_str(), text.c_str()) == 0) in_any_case.push_back(taxon);
    if (!text.empty() && common_name(taxa_[taxon].taxid) == lower_case(text)) by_common_name = taxon;
  }
  if (by_number) return by_number;
  return in_any_case.size() == 1 ? in_any_case[0] : by_common_name;
}

std::vector<Taxonomy::Listed> Taxonomy::depth_first(const std::vector<double>& clade_values, double least) const {
  std::vector<Listed> listed, waiting(1);
  while (!waiting.empty()) {
    const Listed next = waiting.back();
    waiting.pop_back();
    if (next.taxon != kRoot) listed.push_back(next);
    std::vector<size_t> below = children_[next.taxon];
    std::erase_if(below, [&](size_t child) { return clade_values[child] <= least; });
    std::ranges::sort(below, [&](size_t left, size_t right) {
      return std::pair(clade_values[left], right) < std::pair(clade_values[right], left);
    });
    for (const size_t child : below) waiting.push_back({child, next.depth + 1});
  }
  return listed;
}

std::string_view common_name(int64_t taxid) {
  static const std::map<int64_t, std::string_view> names{
      {4932, "yeast"},   {7955, "zebrafish"}, {9031, "chicken"},  {9606, "human"},
      {9823, "pig"},     {9913, "cow"},       {10090, "mouse"},   {10116, "rat"},
      {33090, "plants"}, {33208, "animals"},  {40674, "mammals"}, {2697049, "sars-cov-2"}};
  const auto found = names.find(taxid);
  return found == names.end() ? "" : found->second;
}

// Signs, and what stands before a digit, can be all that tells two labels apart: CD4+ and CD4-, or 1.5 and 15.
std::string label_key(const std::string& name) {
  const auto byte = [&](size_t at) { return at < name.size() ? static_cast<unsigned char>(name[at]) : 0; };
  std::string key;
  for (size_t at = 0; at < name.size(); ++at) {
    const bool parts_number = std::isdigit(byte(at + 1)) != 0 && std::isalpha(byte(at - 1)) == 0;
    const bool is_hyphen = name[at] == '-' && std::isalpha(byte(at - 1)) != 0 && std::isalnum(byte(at + 1)) != 0;
    const bool is_stray =
        std::string_view(" _.,:;'`\"!?*/()").find(name[at]) != std::string_view::npos && !parts_number;
    if (!is_hyphen && !is_stray) key += static_cast<char>(std::tolower(byte(at)));
  }
  return key.empty() ? name : key;
}

std::string fault_in_taxon_name(const std::string& name) {
  // The card is JSON, which would silently change bytes that are not UTF-8.
  const bool is_utf8 = Json::parse(json_line(name)) == name;
  if (!is_utf8 || std::any_of(name.begin(), name.end(), [](unsigned char letter) { return letter < ' '; }))
    return fmt::format("the name '{}' must be UTF-8 without tabs or line breaks", name);
  if (name == kUnclassified || name == "NA")
    return fmt::format("'{}' has its own meaning in classify's output; choose another name", name);
  return {};
}

}  // namespace dnamamba::io
