#include "pipelines/core/taxon_call.hpp"

#include <algorithm>

namespace dnamamba::pipelines {

size_t likeliest_class(std::span<const double> probabilities, size_t class_count) {
  const auto classes = probabilities.first(class_count);
  return std::max_element(classes.begin(), classes.end()) - classes.begin();
}

TaxonCall call_taxon(const io::Taxonomy& taxonomy, std::span<const double> probabilities, double threshold) {
  std::vector<double> own(taxonomy.size());
  for (size_t label = 0; label < taxonomy.class_count(); ++label)
    own[io::Taxonomy::of_class(label)] = probabilities[label];
  const std::vector<double> sums = taxonomy.clade_sums(std::move(own));
  const auto reaches = [&](size_t taxon) { return sums[taxon] >= threshold; };

  TaxonCall call;
  for (size_t taxon = 1; taxon < taxonomy.size(); ++taxon) {
    const auto& children = taxonomy.children(taxon);
    if (!reaches(taxon) || taxonomy.holds_every_class(taxon) || std::any_of(children.begin(), children.end(), reaches))
      continue;
    if (call.taxon == io::Taxonomy::kRoot || sums[taxon] > call.confidence) call = {taxon, sums[taxon]};
  }
  return call;
}

TaxonCall call_taxon(const models::Candidates& candidates, double threshold) {
  std::vector<bool> reaches_lower(candidates.size());
  TaxonCall call;
  for (size_t i = candidates.size(); i-- > 1;) {
    const models::Candidate& candidate = candidates[i];
    if (candidate.probability < threshold) continue;
    reaches_lower[candidate.parent] = true;
    if (!reaches_lower[i] && candidate.probability >= call.confidence) call = {candidate.taxon, candidate.probability};
  }
  return call;
}

}  // namespace dnamamba::pipelines
