#pragma once

#include "pipelines/core/runtime.hpp"

namespace dnamamba::pipelines {

// It shares the device's memory with libtorch. Training owns its process, so the thread limit holds for all of that.
class TrainingRuntime : public Runtime {
 public:
  explicit TrainingRuntime(const CommonOptions& options);

 private:
  std::shared_ptr<void> thread_limit_;
};

}  // namespace dnamamba::pipelines
