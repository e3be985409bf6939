// docs/commands.md defines the columns.
#pragma once

#include "pipelines/core/options.hpp"

namespace dnamamba::pipelines {

struct EmbedOptions {
  InferenceOptions inference{.model = kDefaultBaseModel};
  PoolChoice pool = PoolChoice::mean;
  std::optional<int64_t> layer;
  std::string regions, index;
};

void embed(const EmbedOptions& options);

}  // namespace dnamamba::pipelines
