#include "pipelines/classify/read_selection.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/error.hpp"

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
  for (const std::string& text : keeps_inside_ ? options.keep : options.drop) {
    const size_t named = find_taxon(taxonomy, text);
    places_.resize(taxonomy.size());
    // `unclassified` is the root without its descendants.
    places_[named] = Place::inside;
    for (size_t taxon = 0; named != io::Taxonomy::kRoot && taxon < taxonomy.size(); ++taxon) {
      if (taxonomy.contains(taxon, named)) places_[taxon] = std::max(places_[taxon], Place::above);
      if (taxonomy.contains(named, taxon)) places_[taxon] = Place::inside;
    }
  }
  if (!filters()) return;
  // A call at a taxon whose classes are all named is not in doubt.
  std::vector<int> unnamed(taxonomy.size());
  for (size_t taxon = 1; taxonomy.is_class(taxon); ++taxon) unnamed[taxon] = places_[taxon] == Place::inside ? 0 : 1;
  unnamed = taxonomy.clade_sums(unnamed);
  for (size_t taxon = 1; taxon < taxonomy.size(); ++taxon) {
    if (unnamed[taxon] == 0) places_[taxon] = Place::inside;
  }
}

bool ReadSelection::keeps(size_t call) const {
  if (!filters()) return true;
  return is_ambiguous(call) ? keeps_ambiguous_ : (places_[call] == Place::inside) == keeps_inside_;
}

}  // namespace dnamamba::pipelines
