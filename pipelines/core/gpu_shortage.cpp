#include "pipelines/core/gpu_shortage.hpp"

#include <fmt/core.h>

#include <bit>

#include "io/base/log.hpp"
#include "kernels/out_of_memory.hpp"

namespace dnamamba::pipelines {

bool RowLimit::attempt(int64_t rows, const std::function<void()>& work) {
  constexpr int64_t kFewest = 64;
  try {
    work();
    return true;
  } catch (const kernels::OutOfGpuMemory&) {
    if (rows <= kFewest) throw;
  }
  // It may be the driver that ran short.
  arena_.release_reserve();
  rows_ = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(rows - rows / 4)));
  io::warn(fmt::format("GPU memory ran short, perhaps because another program took some; going on {} bases at a time",
                       rows_));
  return false;
}

}  // namespace dnamamba::pipelines
