#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>
#include <string>

#include "kernels/out_of_memory.hpp"

namespace dnamamba::kernels::cuda {

inline void check(cudaError_t status) {
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();  // Clears the error, so that a smaller batch can follow.
    throw OutOfGpuMemory(cudaGetErrorString(status));
  }
  if (status != cudaSuccess) throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(status));
}

}  // namespace dnamamba::kernels::cuda
