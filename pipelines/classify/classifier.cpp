#include "pipelines/classify/classifier.hpp"

#include "pipelines/engine/fragment_queries.hpp"
#include "pipelines/metrics/metrics.hpp"

namespace dnamamba::pipelines {

double threshold_for(const ClassifyOptions& options, const models::Card& card) {
  if (card.takes_reads) return options.confidence.value_or(kDefaultConfidence);
  return options.confidence.value_or(card.task == models::Task::multi_label ? kLabelThreshold : 0);
}

Call Classifier::operator()(const Result& result) const {
  const io::Fragment& fragment = *result.query.origin;
  const int64_t whole = fragment.first.bases.size() + (fragment.second ? fragment.second->bases.size() : 0);
  Call call;
  call.reason = missing_reason(result);
  call.length = windows ? result.length() : whole;
  call.used_bases = result.known_bases();
  if (!call.reason.empty()) return call;

  std::vector<double>& probabilities = call.probabilities = result.class_probabilities();
  models::apply_temperature(probabilities, calibration.scale(call.used_bases));
  const bool is_likely_random = probabilities.size() > taxonomy.class_count() && probabilities.back() > 0.5;
  probabilities.resize(taxonomy.class_count());
  call.best_class = likeliest_class(probabilities, taxonomy.class_count());
  if (threshold > 0 && !result.query.artefact.empty()) {
    call.reason = result.query.artefact;
    return call;
  }
  static_cast<TaxonCall&>(call) = call_taxon(taxonomy, probabilities, threshold);
  if (call.taxon == io::Taxonomy::kRoot) call.reason = is_likely_random ? "random" : "low_confidence";
  return call;
}

}  // namespace dnamamba::pipelines
