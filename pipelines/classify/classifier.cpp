#include "pipelines/classify/classifier.hpp"

#include "pipelines/engine/fragment_queries.hpp"
#include "pipelines/metrics/metrics.hpp"

namespace dnamamba::pipelines {

double threshold_for(const ClassifyOptions& options, const models::Card& card) {
  if (card.takes_reads) return options.confidence.value_or(kDefaultConfidence);
  return options.confidence.value_or(card.task == models::Task::multi_label ? kLabelThreshold : 0);
}

Verdict Judge::operator()(const Result& result) const {
  const io::Fragment& fragment = *result.query.origin;
  const int64_t whole = fragment.first.bases.size() + (fragment.second ? fragment.second->bases.size() : 0);
  Verdict verdict{.reason = missing_reason(result),
                  .length = windows ? result.length() : whole,
                  .judged_bases = result.known_bases()};
  if (!verdict.reason.empty()) return verdict;

  std::vector<double>& probabilities = verdict.probabilities = result.class_probabilities();
  models::sharpen(probabilities, calibration.scale(verdict.judged_bases));
  const bool is_likely_random = probabilities.size() > taxonomy.class_count() && probabilities.back() > 0.5;
  probabilities.resize(taxonomy.class_count());
  verdict.best_class = likeliest_class(probabilities, taxonomy.class_count());
  if (threshold > 0 && !result.query.artefact.empty()) {
    verdict.reason = result.query.artefact;
    return verdict;
  }
  verdict.call = call_taxon(taxonomy, probabilities, threshold);
  if (verdict.call.taxon == io::Taxonomy::kRoot) verdict.reason = is_likely_random ? "random" : "low_confidence";
  return verdict;
}

}  // namespace dnamamba::pipelines
