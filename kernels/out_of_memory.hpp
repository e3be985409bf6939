#pragma once

#include <stdexcept>

namespace dnamamba::kernels {

// A GPU has no memory left for an array, a kernel's code or its threads' stacks.
struct OutOfGpuMemory : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace dnamamba::kernels
