// The mixer's step for any Mamba-2 and for the presets' Mamba-3, and the steps' programmatic dependent launch.
#pragma once

#include "kernels/device/cuda_common.cuh"
#include "kernels/step.hpp"

namespace dnamamba::kernels::cuda {

inline Grid early(dim3 blocks, dim3 threads) { return {.blocks = blocks, .threads = threads, .starts_early = true}; }

// Waits for the kernel before, and lets the next start. Until then a kernel may not touch what the one before uses, but
// all earlier ones are done.
__device__ inline void await_turn() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

bool has_mamba_step(const SsdStep& op);
void start_mamba_step(const SsdStep& op, const Launch& launch);

}  // namespace dnamamba::kernels::cuda
