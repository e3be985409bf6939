#include "models/arrays/gpu.hpp"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>
#include <memory>

#include "io/base/owned.hpp"
#include "kernels/device/cuda_status.hpp"

namespace dnamamba::models {
namespace {

// Empty unless the driver is too old and may have a GPU. The runtime gives one error for that and for no driver at all.
std::string describe_old_driver() {
  constexpr int kFirstDriver = 580;
  static_assert(CUDART_VERSION / 1000 == 13, "name the first driver of this version of CUDA");
  const io::Owned<void, dlclose> driver(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NODELETE));
  if (!driver) return {};
  const auto get_version = reinterpret_cast<decltype(&cuDriverGetVersion)>(dlsym(driver.get(), "cuDriverGetVersion"));
  const auto start = reinterpret_cast<decltype(&cuInit)>(dlsym(driver.get(), "cuInit"));
  int version = 0;
  if (get_version == nullptr || get_version(&version) != CUDA_SUCCESS || version / 1000 >= CUDART_VERSION / 1000)
    return {};
  // A cluster's nodes without GPUs often have the driver's library all the same.
  if (start != nullptr && start(0) == CUDA_ERROR_NO_DEVICE) return {};
  // libcuda.so.1 is a link to a file that is named after the release.
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(get_version), &library);
  std::error_code absent;
  const std::string file = std::filesystem::canonical(library.dli_fname, absent).filename();
  const std::string release =
      file.starts_with("libcuda.so.") && file != "libcuda.so.1" ? ' ' + file.substr(file.find(".so.") + 4) : "";
  return fmt::format("the NVIDIA driver{} is for CUDA {}.{}, and this dnamamba needs driver {} or newer, for CUDA 13",
                     release, version / 1000, version % 1000 / 10, kFirstDriver);
}

GpuList explain_no_gpu(cudaError_t status) {
  if (std::string old = describe_old_driver(); !old.empty()) return {{}, std::move(old), true};
  if (status == cudaErrorInsufficientDriver) return {{}, "no NVIDIA driver for CUDA 13 was found"};
  return {{},
          cudaGetErrorString(status),
          status == cudaErrorSystemDriverMismatch || status == cudaErrorCompatNotSupportedOnDevice ||
              status == cudaErrorSystemNotReady};
}

GpuList list_gpus() {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) return explain_no_gpu(status);
  GpuList list;
  for (int index = 0; index < count; ++index) {
    cudaDeviceProp gpu{};
    kernels::cuda::check(cudaGetDeviceProperties(&gpu, index));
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

}  // namespace dnamamba::models
