// How good a model's labels for each base are, in memory that does not grow with the data.
#pragma once

#include "pipelines/datasets/base_labels.hpp"
#include "pipelines/engine/engine.hpp"
#include "pipelines/metrics/metrics.hpp"

namespace dnamamba::pipelines {

struct BaseMeasuring {
  const BaseLabels& labels;
  io::Intervals intervals;
  std::vector<models::Decoding> decodings;  // for genes: those to try, if they are to be decoded at all
  bool plus_strand_only = false;
};

struct BaseMetrics {
  std::vector<Metric> metrics;  // the first is the one to choose a model by: mean AUPRC, or Pearson's r
  Learning learning = Learning::too_little_data;
  models::Decoding decoding;  // the one with the highest exon F1, which the metrics are of
};

BaseMetrics measure_bases(const models::PreparedModel& prepared, const Runtime& runtime, const EngineSettings& settings,
                          const BaseMeasuring& measuring);

}  // namespace dnamamba::pipelines
