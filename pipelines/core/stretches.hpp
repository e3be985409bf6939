#pragma once

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>

namespace dnamamba::pipelines {

// Enough short reads to be worth a task.
inline constexpr size_t kStretch = 64;

// Calls body(first, end) on several threads, for stretches that start at the multiples of their size.
template <class Body>
void for_each_stretch(size_t count, const Body& body, size_t size = kStretch) {
  // Otherwise a stage that waits for its helpers could start on a whole other batch.
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(size_t{0}, count, size, [&](size_t first) { body(first, std::min(count, first + size)); });
  });
}

}  // namespace dnamamba::pipelines
