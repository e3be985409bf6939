#pragma once

#include <string_view>
#include <vector>

#include "models/format/card.hpp"
#include "pipelines/core/taxon_call.hpp"
#include "pipelines/engine/query.hpp"

namespace dnamamba::pipelines {

// What classify makes of a read, a pair or a window.
struct Call : TaxonCall {
  std::string_view reason;            // why it is unclassified, or empty
  std::vector<double> probabilities;  // of the classes; empty without a known base
  size_t best_class = 0;
  int64_t length = 0;
  int64_t used_bases = 0;       // less N and what the screen cut
  std::vector<size_t> labels;   // in place of a taxon, those that apply; the confidence is then the least of theirs
  std::optional<double> value;  // in place of a taxon, for regression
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

  // Only such calls make up a composition, or decide which reads to keep.
  [[nodiscard]] bool chooses_taxon() const { return task == models::Task::classification; }
  [[nodiscard]] Call call(const Result& result, const models::Card& card) const;
};

}  // namespace dnamamba::pipelines
