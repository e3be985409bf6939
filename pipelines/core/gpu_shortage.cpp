#include "pipelines/core/gpu_shortage.hpp"

#include <c10/util/Exception.h>
#include <fmt/core.h>

#include <bit>

#include "io/base/log.hpp"
#include "models/ops/gpu.hpp"

namespace dnamamba::pipelines {

// On a MIG slice libtorch asks NVML who holds the memory, is refused, and reports that in place of the shortage.
bool is_out_of_gpu_memory(const std::exception& failure) {
  const auto* from_torch = dynamic_cast<const c10::Error*>(&failure);
  if (from_torch == nullptr) return false;
  const std::string_view message = from_torch->what_without_backtrace();
  const auto says = [&](std::string_view words) { return message.find(words) != std::string_view::npos; };
  return dynamic_cast<const c10::OutOfMemoryError*>(&failure) != nullptr || says("CUBLAS_STATUS_ALLOC_FAILED") ||
         (says("NVML_SUCCESS ==") && says("INTERNAL ASSERT FAILED"));
}

std::exception_ptr shortage_during(const std::function<void()>& work) {
  try {
    work();
    return nullptr;
  } catch (const std::exception& failure) {
    if (!is_out_of_gpu_memory(failure)) throw;
    return std::current_exception();
  }
}

bool RowLimit::attempt(int64_t rows, const std::function<void()>& work) {
  constexpr int64_t kFewest = 64;
  const std::exception_ptr shortage = shortage_during(work);
  if (!shortage) return true;
  if (rows <= kFewest) std::rethrow_exception(shortage);
  // It may be the driver that ran short.
  models::release_gpu_reserve();
  rows_ = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(rows - rows / 4)));
  io::warn(fmt::format("GPU memory ran short, perhaps because another program took some; going on {} bases at a time",
                       rows_));
  return false;
}

}  // namespace dnamamba::pipelines
