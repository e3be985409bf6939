// The machine's GPUs. In a CPU-only build, there are none.
#pragma once

#include <cstdint>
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

}  // namespace dnamamba::models
