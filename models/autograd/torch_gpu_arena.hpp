#pragma once

#include "models/arrays/arena.hpp"

namespace dnamamba::models {

std::shared_ptr<void> allocate_with_libtorch(Device device, int64_t bytes);

// Only a build with CUDA defines it.
std::unique_ptr<Arena> make_torch_gpu_arena(Device device);

}  // namespace dnamamba::models
