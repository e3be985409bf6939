#include "pipelines/classify/composition.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace dnamamba::pipelines {

double share_of(int64_t count, int64_t whole) {
  return static_cast<double>(count) / static_cast<double>(std::max<int64_t>(1, whole));
}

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
  if (!call.best) return;
  const auto bin = static_cast<size_t>(call.best->confidence * kConfidenceBins);
  by_confidence_[std::min(bin, kConfidenceBins - 1)].count(call, classifier_.taxonomy);
  if (!by_calibrated_length_.empty()) ++by_calibrated_length_[classifier_.calibration.nearest(call.used_bases)];
}

std::string Composition::unit() const {
  if (classifier_.windows) return "window";
  return classifier_.takes_reads ? "read" : "sequence";
}

std::vector<Composition::Clade> Composition::clades() const {
  const std::vector<int64_t> calls = classifier_.taxonomy.clade_sums(direct_calls_);
  std::vector<Clade> listed, waiting{{}};
  while (!waiting.empty()) {
    Clade clade = waiting.back();
    waiting.pop_back();
    if (clade.taxon != io::Taxonomy::kRoot) {
      add_false_positives(clade);
      listed.push_back(clade);
    }
    std::vector<size_t> children = classifier_.taxonomy.children(clade.taxon);
    std::erase_if(children, [&](size_t child) { return calls[child] == 0; });
    std::sort(children.begin(), children.end(),
              [&](size_t left, size_t right) { return std::pair(calls[left], right) > std::pair(calls[right], left); });
    for (auto child = children.rbegin(); child != children.rend(); ++child)
      waiting.push_back({*child, clade.depth + 1, calls[*child], direct_calls_[*child], share(calls[*child])});
  }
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
