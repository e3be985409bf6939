// The jobs that turn sequence files into a table. docs/commands.md defines the columns.
#pragma once

#include "pipelines/options.hpp"

namespace dnamamba::pipelines {

inline constexpr const char* kDefaultClassifier = "@reads-v1";
inline constexpr const char* kDefaultBaseModel = "@base-v1";
inline constexpr const char* kUnclassified = "unclassified";

struct ClassifyOptions {
  InferenceOptions inference{.model = kDefaultClassifier};
  double confidence = 0.9;
  bool probabilities = false;
  bool paired = false, interleaved = false;
};

struct EmbedOptions {
  InferenceOptions inference{.model = kDefaultBaseModel};
  PoolChoice pool = PoolChoice::mean;
};

struct ScoreOptions {
  InferenceOptions inference{.model = kDefaultBaseModel};
};

void classify(const ClassifyOptions& options);
void embed(const EmbedOptions& options);
void score(const ScoreOptions& options);

}  // namespace dnamamba::pipelines
