#pragma once

#include "models/format/config.hpp"
#include "pipelines/core/options.hpp"

namespace dnamamba::pipelines {

// A fresh model's, for windows of that length.
models::Config config_for(const ShapeOptions& shape, int64_t length);

}  // namespace dnamamba::pipelines
