#include "pipelines/core/failure.hpp"

#include <c10/util/Exception.h>

#include "io/base/error.hpp"
#include "pipelines/core/gpu_shortage.hpp"

namespace dnamamba::pipelines {
namespace {

template <class Type>
bool is(const std::exception& exception) {
  return dynamic_cast<const Type*>(&exception) != nullptr;
}

}  // namespace

Failure explain(const std::exception& exception) {
  using Kind = Failure::Kind;
  const auto* from_torch = dynamic_cast<const c10::Error*>(&exception);
  const std::string message = from_torch != nullptr ? from_torch->what_without_backtrace() : exception.what();
  if (is<UsageError>(exception)) return {Kind::bad_usage, message};
  if (is<HostMemoryError>(exception)) return {Kind::out_of_host_memory, message};
  if (is<std::bad_alloc>(exception) ||
      (from_torch != nullptr && message.find("DefaultCPUAllocator") != std::string::npos)) {
    return {Kind::out_of_host_memory, "out of host memory; give the job more, or lower --length or --batch-tokens"};
  }
  if (is_out_of_gpu_memory(exception)) {
    return {Kind::failed, "out of GPU memory, perhaps because another program took it; free some, or use --device cpu"};
  }
  return {Kind::failed, message};
}

}  // namespace dnamamba::pipelines
