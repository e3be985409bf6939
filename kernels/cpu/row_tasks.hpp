#pragma once

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cstdint>

namespace dnamamba::kernels::cpu {

// Calls body(first, end) for each stretch of that length. A lone one is spared TBB's overhead.
template <class Body>
void for_each_task(int64_t count, int64_t each, const Body& body) {
  if (count <= each) return body(0, count);
  tbb::parallel_for(int64_t{0}, count, each, [&](int64_t first) { body(first, std::min(count, first + each)); });
}

}  // namespace dnamamba::kernels::cpu
