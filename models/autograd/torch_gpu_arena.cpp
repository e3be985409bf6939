#include "models/autograd/torch_gpu_arena.hpp"

#include <ATen/Context.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>

#include "models/arrays/gpu_arena.hpp"

namespace dnamamba::models {
namespace {

namespace allocator = c10::cuda::CUDACachingAllocator;

class TorchGpuArena : public GpuArena {
 public:
  explicit TorchGpuArena(Device device) : GpuArena(device), index_(static_cast<c10::DeviceIndex>(device.gpu)) {
    at::globalContext().lazyInitDevice(at::kCUDA);
    c10::cuda::set_device(index_);
  }

  void* enter() override {
    c10::cuda::set_device(index_);
    return c10::cuda::getCurrentCUDAStream(index_).stream();
  }

  // Tensors that the work makes keep their memory for as long as the result lives.
  std::function<void()> record(const std::function<void()>& work) override {
    const auto graph = std::make_shared<at::cuda::CUDAGraph>();
    C10_CUDA_CHECK(cudaDeviceSynchronize());
    // The graph's memory is a pool of its own, and the reserve cannot be freed while it records.
    release_reserve();
    // One stream for all recordings, because cuBLAS keeps a workspace for each.
    static const c10::cuda::CUDAStream stream = c10::cuda::getStreamFromPool(false, index_);
    const c10::cuda::CUDAStreamGuard recording(stream);
    // Relaxed, because autograd's own thread launches the backward pass.
    graph->capture_begin({0, 0}, cudaStreamCaptureModeRelaxed);
    try {
      work();
    } catch (const std::exception&) {
      graph->capture_end();
      throw;
    }
    graph->capture_end();
    return [graph] { graph->replay(); };
  }

  int64_t available_bytes() override {
    const auto stats = allocator::getDeviceStats(index_);
    return free_bytes() + stats.reserved_bytes[0].current - stats.allocated_bytes[0].current;
  }

  void release_reserve() override { allocator::emptyCache(); }

  int64_t take_peak_bytes() override {
    const int64_t peak = allocator::getDeviceStats(index_).allocated_bytes[0].peak;
    allocator::resetPeakStats(index_);
    return peak;
  }

 protected:
  std::shared_ptr<void> allocate(int64_t bytes) override { return allocate_with_libtorch(device(), bytes); }

 private:
  c10::DeviceIndex index_;
};

}  // namespace

std::unique_ptr<Arena> make_torch_gpu_arena(Device device) { return std::make_unique<TorchGpuArena>(device); }

}  // namespace dnamamba::models
