#include "pipelines/api/classifier.hpp"

#include "pipelines/engine/fragment_queries.hpp"
#include "pipelines/engine/head_outputs.hpp"
#include "pipelines/metrics/metrics.hpp"

namespace dnamamba::pipelines {

namespace {

void choose_labels(double threshold, Call& call) {
  call.confidence = 1;
  for (size_t label = 0; label < call.probabilities.size(); ++label) {
    if (call.probabilities[label] < threshold) continue;
    call.labels.push_back(label);
    call.confidence = std::min(call.confidence, call.probabilities[label]);
  }
  if (call.labels.empty()) call.reason = "low_confidence";
}

}  // namespace

double default_threshold(const models::Card& card) {
  if (card.takes_reads) return kDefaultConfidence;
  return card.task == models::Task::multi_label ? kLabelThreshold : 0;
}

Call Classifier::call(const Result& result, const models::Card& card) const {
  const io::Fragment& fragment = *result.query.origin;
  const int64_t whole = fragment.first.bases.size() + (fragment.second ? fragment.second->bases.size() : 0);
  Call call;
  call.reason = missing_reason(result);
  call.length = windows ? result.length() : whole;
  call.used_bases = result.known_bases();
  if (!call.reason.empty()) return call;
  std::vector<double> outputs = head_outputs(result, card);

  if (task == models::Task::regression) {
    call.value = outputs[0];
    return call;
  }
  std::vector<double>& probabilities = call.probabilities = std::move(outputs);
  const bool is_likely_random = probabilities.size() > taxonomy.class_count() && probabilities.back() > 0.5;
  probabilities.resize(taxonomy.class_count());
  call.best_class = likeliest_class(probabilities, taxonomy.class_count());
  if (task == models::Task::multi_label) {
    choose_labels(threshold, call);
    return call;
  }
  if (threshold > 0 && !result.query.artefact.empty()) {
    call.reason = result.query.artefact;
    return call;
  }
  static_cast<TaxonCall&>(call) = call_taxon(taxonomy, probabilities, threshold);
  if (call.taxon == io::Taxonomy::kRoot) call.reason = is_likely_random ? "random" : "low_confidence";
  return call;
}

}  // namespace dnamamba::pipelines
