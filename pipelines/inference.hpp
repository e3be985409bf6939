// The jobs that turn sequence files into a table. docs/commands.md and docs/classify.md define the columns.
#pragma once

#include "pipelines/options.hpp"

namespace dnamamba::pipelines {

inline constexpr const char* kDefaultClassifier = "@reads-v1";
inline constexpr const char* kDefaultBaseModel = "@base-v1";
inline constexpr double kDefaultConfidence = 0.9;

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

struct EmbedOptions {
  InferenceOptions inference{.model = kDefaultBaseModel};
  PoolChoice pool = PoolChoice::mean;
  std::optional<int64_t> layer;
  std::string regions, index;
};

struct ScoreOptions {
  InferenceOptions inference{.model = kDefaultBaseModel};
  std::string track;
  std::optional<int64_t> bin;
  std::string variants, delta_class;
  std::optional<int64_t> flank;
  bool skip_mismatches = false;
};

void classify(const ClassifyOptions& options);
void embed(const EmbedOptions& options);
void score(const ScoreOptions& options);

}  // namespace dnamamba::pipelines
