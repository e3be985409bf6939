// docs/commands.md defines the columns.
#pragma once

#include "pipelines/core/options.hpp"

namespace dnamamba::pipelines {

struct ScoreOptions {
  InferenceOptions inference;  // with no model, the bundled one that suits the job
  std::string track;
  std::optional<int64_t> bin;
  std::string variants, delta_class;
  std::optional<int64_t> flank;
  bool skip_mismatches = false;
};

void score(ScoreOptions options);

}  // namespace dnamamba::pipelines
