// gpu.hpp for a build without CUDA. Nothing reaches the functions that need a GPU, since none is listed.
#include <stdexcept>

#include "models/ops/gpu.hpp"

namespace dnamamba::models {

const GpuList& find_gpus() {
  static const GpuList list{{}, "this dnamamba was built without CUDA"};
  return list;
}

std::string cuda_version() { return {}; }

void select_gpu(int /*index*/) { throw std::logic_error(find_gpus().why_none); }
void* current_gpu_stream(int /*index*/) { throw std::logic_error(find_gpus().why_none); }
std::function<void()> record_gpu_graph(int /*index*/, const std::function<void()>& /*work*/) {
  throw std::logic_error(find_gpus().why_none);
}
int64_t available_gpu_memory(int /*index*/) { throw std::logic_error(find_gpus().why_none); }
void release_gpu_reserve() {}
int64_t take_peak_gpu_memory(int /*index*/) { throw std::logic_error(find_gpus().why_none); }

}  // namespace dnamamba::models
