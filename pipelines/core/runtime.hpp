#pragma once

#include <c10/core/Device.h>
#include <c10/core/ScalarType.h>
#include <c10/util/Exception.h>

#include <memory>
#include <string>

#include "pipelines/core/options.hpp"

namespace dnamamba::pipelines {

// The device, precision and threads of a run. The thread limit holds while it lives.
class Runtime {
 public:
  explicit Runtime(const CommonOptions& options);

  [[nodiscard]] c10::Device device() const { return device_; }
  [[nodiscard]] c10::ScalarType precision() const { return precision_; }
  [[nodiscard]] int64_t threads() const { return threads_; }

  // The bytes that a batch's tensors may take on the device.
  [[nodiscard]] int64_t memory_budget() const;
  // Says that `what` needs more than the budget, and what to do about it.
  [[noreturn]] void fail_for_memory(const std::string& what, int64_t bytes, const std::string& remedy) const;

  // Such as "cuda:0 (NVIDIA H100), bf16".
  [[nodiscard]] std::string describe() const;

 private:
  c10::Device device_;
  c10::ScalarType precision_;
  int64_t threads_, host_memory_;
  std::optional<int64_t> max_gpu_memory_;
  std::shared_ptr<void> thread_limit_;
};

// The cores that this process may use, within any quota of its job.
int64_t default_threads();

}  // namespace dnamamba::pipelines
