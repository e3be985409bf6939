// All that the program asks of the CUDA runtime. In a CPU-only build, there are no GPUs.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace dnamamba::models {

struct Gpu {
  std::string name;
  int major = 0, minor = 0, multiprocessors = 0;
  int64_t memory = 0;

  [[nodiscard]] bool supported() const { return major >= 8; }
};

struct GpuList {
  std::vector<Gpu> gpus;
  std::string why_none;
  bool has_bad_driver = false;  // so that there may be a GPU, which a better driver would let us use
};

const GpuList& find_gpus();

// Empty in a CPU-only build.
std::string cuda_version();

void select_gpu(int index);
void* current_gpu_stream(int index);

// Records the kernels that `work` starts on the current stream, without running them, as a CUDA graph. The result
// replays it, and tensors that were made keep their memory for as long as it lives.
std::function<void()> record_gpu_graph(int index, const std::function<void()>& work);

// What is free on the selected GPU, with what libtorch holds in reserve.
int64_t available_gpu_memory(int index);

// Returns that reserve to the driver.
void release_gpu_reserve();

// The most that tensors have taken since the last call.
int64_t take_peak_gpu_memory(int index);

}  // namespace dnamamba::models
