#include "pipelines/classify/composition.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace dnamamba::pipelines {

void Composition::Outcomes::count(const Call& call, const io::Taxonomy& taxonomy) {
  if (call.taxon == io::Taxonomy::kRoot) {
    ++unclassified;
  } else {
    ++(taxonomy.is_class(call.taxon) ? leaf : ancestor);
  }
}

Composition::Composition(const Classifier& classifier)
    : classifier_(classifier),
      direct_calls_(classifier.taxonomy.size()),
      by_calibrated_length_(classifier.calibration.lengths.size()) {}

void Composition::add(const Call& call) {
  outcomes_.count(call, classifier_.taxonomy);
  ++direct_calls_[call.taxon];
  by_length_[static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(call.length)))].count(call,
                                                                                             classifier_.taxonomy);
  if (!call.reason.empty()) ++reasons_[call.reason];
  if (!call.foreign.empty()) ++with_foreign_spans_;
  if (call.used_bases == 0) return;
  const auto bin = static_cast<size_t>(call.best.value_or(TaxonCall()).confidence * kConfidenceBins);
  by_confidence_[std::min(bin, kConfidenceBins - 1)].count(call, classifier_.taxonomy);
  if (!by_calibrated_length_.empty()) ++by_calibrated_length_[classifier_.calibration.nearest(call.used_bases)];
}

std::string Composition::unit() const {
  if (classifier_.windows) return "window";
  return classifier_.takes_reads ? "read" : "sequence";
}

std::vector<Composition::Clade> Composition::clades() const {
  const std::vector<int64_t> calls = classifier_.taxonomy.clade_sums(direct_calls_);
  std::vector<Clade> listed;
  for (const auto& [taxon, depth] : classifier_.taxonomy.depth_first({calls.begin(), calls.end()}, 0))
    add_false_positives(
        listed.emplace_back(Clade{taxon, depth, calls[taxon], direct_calls_[taxon], share(calls[taxon])}));
  return listed;
}

// Both the sample and the held-out reads of one class are finite, so both add to the variance.
void Composition::add_false_positives(Clade& clade) const {
  if (by_calibrated_length_.empty()) return;
  double rate = 0, variance = 0;
  for (size_t bin = 0; bin < by_calibrated_length_.size(); ++bin) {
    const models::AtLength& at = classifier_.calibration.lengths[bin];
    const std::vector<double>& rates = at.at(classifier_.threshold).false_positive_rates;
    if (rates.empty()) return;
    const double weight = share(by_calibrated_length_[bin]), here = rates[clade.taxon];
    const double held_out = static_cast<double>(at.reads) / static_cast<double>(classifier_.taxonomy.class_count());
    rate += weight * here;
    // A rate of 0 from a few reads is not certain.
    const double smoothed = (here * held_out + 1) / (held_out + 2);
    variance += weight * smoothed * (1 - smoothed) * (weight / held_out + share(1));
  }
  clade.false_positive_rate = rate;
  clade.noise_ceiling = std::min(1.0, rate + 2 * std::sqrt(variance));
}

}  // namespace dnamamba::pipelines
