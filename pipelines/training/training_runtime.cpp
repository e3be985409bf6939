#include "pipelines/training/training_runtime.hpp"

#include <tbb/global_control.h>

#include "models/autograd/libtorch.hpp"

namespace dnamamba::pipelines {

TrainingRuntime::TrainingRuntime(const CommonOptions& options)
    : Runtime(options, models::make_torch_arena, training_precision),
      thread_limit_(std::make_shared<tbb::global_control>(tbb::global_control::max_allowed_parallelism, threads())) {}

}  // namespace dnamamba::pipelines
