// The mixer's step for any Mamba-2 and for the presets' Mamba-3, and how the kernels of steps take turns.
#pragma once

#include "kernels/device/cuda_common.cuh"
#include "kernels/step.hpp"

namespace dnamamba::kernels::cuda {

inline Grid early(dim3 blocks, dim3 threads) { return {.blocks = blocks, .threads = threads, .starts_early = true}; }

// Until this, a kernel may not touch what the one before it uses. All earlier ones are done.
__device__ inline void await_turn() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

bool has_mamba_step(const SsdStep& op);
void start_mamba_step(const SsdStep& op, const Launch& launch);

}  // namespace dnamamba::kernels::cuda
