#pragma once

#include <memory>

#include "pipelines/core/slice.hpp"

namespace dnamamba::pipelines {

struct Sample {
  Slice slice;
  int64_t label = 0;
  std::shared_ptr<const void> owner;  // of bases or masks that were made for it
};

}  // namespace dnamamba::pipelines
