// The options of `classify`, and the job. docs/classify.md defines the columns.
#pragma once

#include "pipelines/core/options.hpp"

namespace dnamamba::pipelines {

enum class CallFormat : uint8_t { tsv, kraken };

struct ClassifyOptions {
  InferenceOptions inference{.model = kDefaultClassifier};
  std::optional<double> confidence;  // by default, what suits the model
  bool probabilities = false;
  bool paired = false, interleaved = false, unpaired = false;
  bool no_screen = false;
  std::string samples, outdir;
  CallFormat format = CallFormat::tsv;
  std::string report, html, abundance, foreign;
  std::string regions;
  std::optional<int64_t> step, max_reads;
  std::vector<std::string> keep, drop;
  std::optional<bool> keep_ambiguous;
  bool approximate = false;
  std::string reads_out, reads_out2, singles_out;

  [[nodiscard]] bool filters() const { return !keep.empty() || !drop.empty(); }
  // Whether rows are stretches of records.
  [[nodiscard]] bool scans() const { return inference.window || !regions.empty(); }
};

void classify(const ClassifyOptions& options);

}  // namespace dnamamba::pipelines
