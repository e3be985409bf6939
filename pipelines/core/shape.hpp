#pragma once

#include "models/format/config.hpp"
#include "pipelines/core/options.hpp"

namespace dnamamba::pipelines {

// The config of a fresh model, for windows of that length.
models::Config config_for(const ShapeOptions& shape, int64_t length);

}  // namespace dnamamba::pipelines
