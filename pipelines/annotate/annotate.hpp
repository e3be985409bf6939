// docs/guides/genes.md describes the outputs.
#pragma once

#include "pipelines/core/options.hpp"

namespace dnamamba::pipelines {

struct AnnotateOptions {
  InferenceOptions inference{.model = kDefaultGeneModel};
  std::string sites, tracks;
  double confidence = 0.5;  // of a site or an interval
};

void annotate(const AnnotateOptions& options);

}  // namespace dnamamba::pipelines
