#pragma once

#include "models/format/config.hpp"

namespace dnamamba::models {

struct Mamba1Sizes {
  int64_t channels = 0, states = 0, taps = 0, rank = 0;

  // Refuses an ssm_cfg that the kernels cannot run.
  static Mamba1Sizes of(const Config& config);
};

}  // namespace dnamamba::models
