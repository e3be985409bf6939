// docs/explain.md describes the outputs.
#pragma once

#include "pipelines/core/options.hpp"

namespace dnamamba::pipelines {

struct ExplainOptions {
  InferenceOptions inference{.model = kDefaultGeneModel};
  std::string class_name, html;
};

void explain(ExplainOptions options);

}  // namespace dnamamba::pipelines
