// docs/commands.md defines the columns.
#pragma once

#include "pipelines/core/options.hpp"

namespace dnamamba::pipelines {

struct ScoreOptions {
  InferenceOptions inference{.model = kDefaultBaseModel};
  std::string track;
  std::optional<int64_t> bin;
  std::string variants, delta_class;
  std::optional<int64_t> flank;
  bool skip_mismatches = false;
};

void score(const ScoreOptions& options);

}  // namespace dnamamba::pipelines
