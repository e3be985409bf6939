#include "models/gpu.hpp"

#include <ATen/Context.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>
#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <memory>

namespace dnamamba::models {
namespace {

c10::DeviceIndex device_index(int index) { return static_cast<c10::DeviceIndex>(index); }

GpuList list_gpus() {
  GpuList list;
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess) {
    list.why_none =
        status == cudaErrorInsufficientDriver ? "no NVIDIA driver for CUDA 13 was found" : cudaGetErrorString(status);
    return list;
  }
  for (int index = 0; index < count; ++index) {
    cudaDeviceProp gpu{};
    C10_CUDA_CHECK(cudaGetDeviceProperties(&gpu, index));
    list.gpus.push_back(
        {gpu.name, gpu.major, gpu.minor, gpu.multiProcessorCount, static_cast<int64_t>(gpu.totalGlobalMem)});
  }
  return list;
}

}  // namespace

const GpuList& find_gpus() {
  static const GpuList list = list_gpus();
  return list;
}

std::string cuda_version() { return fmt::format("{}.{}", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10); }

void select_gpu(int index) {
  at::globalContext().lazyInitDevice(at::kCUDA);
  c10::cuda::set_device(device_index(index));
}

void* current_gpu_stream(int index) { return c10::cuda::getCurrentCUDAStream(device_index(index)).stream(); }

std::function<void()> record_gpu_graph(int index, const std::function<void()>& work) {
  const auto graph = std::make_shared<at::cuda::CUDAGraph>();
  C10_CUDA_CHECK(cudaDeviceSynchronize());
  // The graph's memory is a pool of its own, and the reserve cannot be freed while it records.
  release_gpu_reserve();
  // One stream for all recordings, because cuBLAS keeps a workspace for each.
  static const c10::cuda::CUDAStream stream = c10::cuda::getStreamFromPool(false, device_index(index));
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

int64_t available_gpu_memory(int index) {
  size_t free = 0, total = 0;
  C10_CUDA_CHECK(cudaMemGetInfo(&free, &total));
  const auto stats = c10::cuda::CUDACachingAllocator::getDeviceStats(device_index(index));
  return static_cast<int64_t>(free) + stats.reserved_bytes[0].current - stats.allocated_bytes[0].current;
}

void release_gpu_reserve() { c10::cuda::CUDACachingAllocator::emptyCache(); }

int64_t take_peak_gpu_memory(int index) {
  const int64_t peak = c10::cuda::CUDACachingAllocator::getDeviceStats(device_index(index)).allocated_bytes[0].peak;
  c10::cuda::CUDACachingAllocator::resetPeakStats(device_index(index));
  return peak;
}

}  // namespace dnamamba::models
