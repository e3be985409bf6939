#include "pipelines/classify/composition.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace dnamamba::pipelines {

double share_of(int64_t count, int64_t whole) {
  return static_cast<double>(count) / static_cast<double>(std::max<int64_t>(1, whole));
}

void Composition::Outcomes::count(const Verdict& verdict, const io::Taxonomy& taxonomy) {
  if (verdict.call.taxon == io::Taxonomy::kRoot) {
    ++unclassified;
  } else {
    ++(taxonomy.is_class(verdict.call.taxon) ? leaf : ancestor);
  }
}

Composition::Composition(const Judge& judge)
    : judge_(judge), direct_calls_(judge.taxonomy.size()), by_calibrated_length_(judge.calibration.lengths.size()) {}

void Composition::add(const Verdict& verdict) {
  outcomes_.count(verdict, judge_.taxonomy);
  ++direct_calls_[verdict.call.taxon];
  by_length_[static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(verdict.length)))].count(verdict,
                                                                                                judge_.taxonomy);
  if (!verdict.reason.empty()) ++reasons_[verdict.reason];
  if (verdict.probabilities.empty()) return;
  const auto bin = static_cast<size_t>(verdict.probabilities[verdict.best_class] * kConfidenceBins);
  by_confidence_[std::min(bin, kConfidenceBins - 1)].count(verdict, judge_.taxonomy);
  if (!by_calibrated_length_.empty()) ++by_calibrated_length_[judge_.calibration.nearest(verdict.judged_bases)];
}

std::string Composition::unit() const {
  if (judge_.windows) return "window";
  return judge_.takes_reads ? "read" : "sequence";
}

std::vector<Composition::Clade> Composition::clades() const {
  const std::vector<int64_t> calls = judge_.taxonomy.clade_sums(direct_calls_);
  std::vector<Clade> listed, waiting{{}};
  while (!waiting.empty()) {
    Clade clade = waiting.back();
    waiting.pop_back();
    if (clade.taxon != io::Taxonomy::kRoot) {
      add_false_positives(clade);
      listed.push_back(clade);
    }
    std::vector<size_t> children = judge_.taxonomy.children(clade.taxon);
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
    const models::AtLength& at = judge_.calibration.lengths[bin];
    const std::vector<double>& rates = at.at(judge_.threshold).false_positive_rates;
    if (rates.empty()) return;
    const double weight = share(by_calibrated_length_[bin]), here = rates[clade.taxon];
    const double held_out = static_cast<double>(at.reads) / static_cast<double>(judge_.taxonomy.class_count());
    rate += weight * here;
    // A rate of 0 from a few reads is not certain.
    const double smoothed = (here * held_out + 1) / (held_out + 2);
    variance += weight * smoothed * (1 - smoothed) * (weight / held_out + share(1));
  }
  clade.false_positive_rate = rate;
  clade.noise_ceiling = std::min(1.0, rate + 2 * std::sqrt(variance));
}

}  // namespace dnamamba::pipelines
