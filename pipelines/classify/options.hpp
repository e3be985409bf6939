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
  std::string report, html;
  std::vector<std::string> keep, drop;
  std::optional<bool> keep_ambiguous;
  std::string reads_out, reads_out2, singles_out;

  [[nodiscard]] bool filters() const { return !keep.empty() || !drop.empty(); }
};

void classify(const ClassifyOptions& options);
}  // namespace dnamamba::pipelines
