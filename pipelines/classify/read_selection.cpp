#include "pipelines/classify/read_selection.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/base/error.hpp"

namespace dnamamba::pipelines {
namespace {

size_t find_taxon(const io::Taxonomy& taxonomy, const std::string& text) {
  constexpr size_t kMostListed = 20;
  if (text == io::kUnclassified) return io::Taxonomy::kRoot;
  if (const auto taxon = taxonomy.find(text)) return *taxon;
  std::string names;
  for (size_t taxon = 1; taxon < std::min(taxonomy.size(), kMostListed + 1); ++taxon)
    names += taxonomy[taxon].name + ", ";
  throw UsageError(fmt::format("the model has no taxon '{}'; give a taxid or one of {}{}", text, names,
                               taxonomy.size() > kMostListed + 1 ? "..." : io::kUnclassified));
}

}  // namespace

ReadSelection::ReadSelection(const ClassifyOptions& options, const io::Taxonomy& taxonomy)
    : keeps_inside_(!options.keep.empty()), keeps_ambiguous_(options.keep_ambiguous.value_or(false)) {
  if (!options.filters()) return;
  std::vector<size_t> named;
  for (const std::string& text : keeps_inside_ ? options.keep : options.drop)
    named.push_back(find_taxon(taxonomy, text));
  // `unclassified` is the root without its descendants.
  const bool names_unclassified = std::erase(named, io::Taxonomy::kRoot) > 0;

  // Each taxon's outcomes that lie within a named taxon, and those that do not. In an open tree every taxon has one.
  std::vector<int> within(taxonomy.size()), beyond(taxonomy.size());
  for (size_t taxon = 1; taxon <= (taxonomy.is_open() ? taxonomy.size() - 1 : taxonomy.class_count()); ++taxon) {
    const auto holds_it = [&](size_t clade) { return taxonomy.contains(clade, taxon); };
    (std::any_of(named.begin(), named.end(), holds_it) ? within : beyond)[taxon] = 1;
  }
  within = taxonomy.clade_sums(within);
  beyond = taxonomy.clade_sums(beyond);
  places_.resize(taxonomy.size(), Place::outside);
  for (size_t taxon = 0; taxon < taxonomy.size(); ++taxon) {
    if (within[taxon] > 0) places_[taxon] = Place::above;
    if (taxon == io::Taxonomy::kRoot ? names_unclassified : beyond[taxon] == 0) places_[taxon] = Place::inside;
  }
}

bool ReadSelection::keeps(size_t call) const {
  if (!filters()) return true;
  return is_ambiguous(call) ? keeps_ambiguous_ : (places_[call] == Place::inside) == keeps_inside_;
}

}  // namespace dnamamba::pipelines
