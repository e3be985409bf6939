#pragma once

#include <string_view>
#include <vector>

#include "models/prepared_model.hpp"
#include "pipelines/api/foreign_spans.hpp"
#include "pipelines/core/taxon_call.hpp"
#include "pipelines/engine/query.hpp"

namespace dnamamba::pipelines {

// What classify makes of a read, a pair or a window.
struct Call : TaxonCall {
  std::string_view reason;        // why it is unclassified, or empty
  std::optional<TaxonCall> best;  // the likeliest class; empty without a known base, or if none is a candidate
  int64_t length = 0;
  int64_t used_bases = 0;       // less N and what the screen cut
  std::vector<size_t> labels;   // in place of a taxon, those that apply; the confidence is then the least of theirs
  std::optional<double> value;  // in place of a taxon, for regression
  // Without a known base both are empty. A model with an index gives the second, and any other the first.
  std::vector<double> probabilities;
  models::Candidates candidates;
  bool is_evidence = false;  // whether those say where it is from, which they do not for an adapter, say
  bool is_duplex_parent = false;
  std::vector<ForeignSpan> foreign;

  // Empty without a known base.
  [[nodiscard]] std::optional<double> probability_of_class(size_t label) const;
};

// A table's model is not calibrated, so by default it answers as `evaluate` judges it.
double default_threshold(const models::Card& card);

struct Classifier {
  io::Taxonomy taxonomy;
  models::Calibration calibration;
  double threshold = 0;
  bool windows = false;
  bool takes_reads = true;

  models::Task task = models::Task::classification;
  std::optional<models::IndexCard> index;

  // Only such calls make up a composition, or decide which reads to keep.
  [[nodiscard]] bool chooses_taxon() const { return task == models::Task::classification; }
  [[nodiscard]] bool finds_foreign_spans() const { return index && !windows; }
  [[nodiscard]] Call call(const Result& result, const models::PreparedModel& model) const;
};

}  // namespace dnamamba::pipelines
