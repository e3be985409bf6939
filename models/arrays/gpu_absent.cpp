// gpu.hpp for a build without CUDA.
#include "models/arrays/gpu.hpp"

namespace dnamamba::models {

const GpuList& find_gpus() {
  static const GpuList list{{}, "this dnamamba was built without CUDA"};
  return list;
}

std::string cuda_version() { return {}; }

}  // namespace dnamamba::models
