#pragma once

#include <algorithm>
#include <cstdint>

namespace dnamamba::pipelines {

// 0 where the whole is empty.
inline double share_of(int64_t count, int64_t whole) {
  return static_cast<double>(count) / static_cast<double>(std::max<int64_t>(1, whole));
}

}  // namespace dnamamba::pipelines
