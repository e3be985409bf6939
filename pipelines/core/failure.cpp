#include "pipelines/core/failure.hpp"

#include "io/base/error.hpp"
#include "kernels/out_of_memory.hpp"

namespace dnamamba::pipelines {
namespace {

template <class Type>
bool is(const std::exception& exception) {
  return dynamic_cast<const Type*>(&exception) != nullptr;
}

}  // namespace

Failure describe_failure(const std::exception& exception) {
  using Kind = Failure::Kind;
  const std::string message = exception.what();
  if (is<UsageError>(exception)) return {Kind::bad_usage, message};
  if (is<HostMemoryError>(exception)) return {Kind::out_of_host_memory, message};
  if (is<std::bad_alloc>(exception)) {
    return {Kind::out_of_host_memory, "out of host memory; give the job more, or lower --length or --batch-tokens"};
  }
  if (is<kernels::OutOfGpuMemory>(exception)) {
    return {Kind::failed, "out of GPU memory, perhaps because another program took it; free some, or use --device cpu"};
  }
  return {Kind::failed, message};
}

}  // namespace dnamamba::pipelines
