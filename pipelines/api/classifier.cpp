#include "pipelines/api/classifier.hpp"

#include <algorithm>
#include <cmath>

#include "io/sequence/artefacts.hpp"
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

// Both return the reason to give if the read is left unclassified.
std::string_view add_probabilities(std::vector<double> outputs, const io::Taxonomy& taxonomy, Call& call) {
  const bool is_likely_random = outputs.size() > taxonomy.class_count() && outputs.back() > 0.5;
  outputs.resize(taxonomy.class_count());
  const size_t best = likeliest_class(outputs, taxonomy.class_count());
  call.best = {io::Taxonomy::of_class(best), outputs[best]};
  call.probabilities = std::move(outputs);
  return is_likely_random ? "random" : "low_confidence";
}

std::string_view add_candidates(models::Candidates candidates, const io::Taxonomy& taxonomy, Call& call) {
  for (const models::Candidate& candidate : candidates) {
    if (taxonomy.is_class(candidate.taxon) && (!call.best || candidate.probability > call.best->confidence))
      call.best = {candidate.taxon, candidate.probability};
  }
  call.candidates = std::move(candidates);
  return std::exp(call.candidates[0].log_other) > 0.5 ? "no_match" : "low_confidence";
}

std::string_view artefact_of(const Result& result, bool has_index) {
  if (!result.query.artefact.empty() || !has_index) return result.query.artefact;
  if (!result.hits.clades.empty() && result.hits.clades[0].short_blocks > 1) return {};
  std::string_view found;
  for (const SequenceView& mate : result.query.mates) {
    found = io::misleading_composition(*mate.bases, mate.range);
    if (found.empty()) break;
  }
  return found;
}

}  // namespace

double default_threshold(const models::Card& card) {
  if (card.takes_reads) return kDefaultConfidence;
  return card.task == models::Task::multi_label ? kLabelThreshold : 0;
}

std::optional<double> Call::probability_of_class(size_t label) const {
  if (!probabilities.empty()) return probabilities[label];
  if (candidates.empty()) return std::nullopt;
  const auto found = std::ranges::find(candidates, io::Taxonomy::of_class(label), &models::Candidate::taxon);
  return found == candidates.end() ? 0 : found->probability;
}

Call Classifier::call(const Result& result, const models::PreparedModel& model) const {
  const io::Fragment& fragment = *result.query.origin;
  const int64_t whole = fragment.first.bases.size() + (fragment.second ? fragment.second->bases.size() : 0);
  Call call;
  call.reason = missing_reason(result);
  call.length = windows ? result.length() : whole;
  call.used_bases = result.known_bases();
  call.is_duplex_parent = fragment.first.is_duplex_parent;
  if (!call.reason.empty()) return call;

  if (task == models::Task::regression) {
    call.value = head_outputs(result, model.model.card)[0];
    return call;
  }
  const std::string_view reason_if_unclassified =
      taxonomy.is_open() ? add_candidates(taxon_candidates(result, model), taxonomy, call)
                         : add_probabilities(head_outputs(result, model.model.card), taxonomy, call);
  if (task == models::Task::multi_label) {
    choose_labels(threshold, call);
    return call;
  }
  if (threshold > 0) call.reason = artefact_of(result, index.has_value());
  if (!call.reason.empty()) return call;
  call.is_evidence = true;
  static_cast<TaxonCall&>(call) =
      taxonomy.is_open() ? call_taxon(call.candidates, threshold) : call_taxon(taxonomy, call.probabilities, threshold);
  if (call.taxon == io::Taxonomy::kRoot) call.reason = reason_if_unclassified;
  if (finds_foreign_spans()) call.foreign = foreign_spans(result, taxonomy, call.taxon);
  return call;
}

}  // namespace dnamamba::pipelines
