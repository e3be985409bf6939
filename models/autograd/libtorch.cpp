#include "models/autograd/libtorch.hpp"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Parallel.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>

#include "kernels/out_of_memory.hpp"
#include "models/autograd/tensors.hpp"
#include "models/autograd/torch_gpu_arena.hpp"

namespace dnamamba::models {
namespace {

class TorchHostArena : public Arena {
 protected:
  std::shared_ptr<void> allocate(int64_t bytes) override { return allocate_with_libtorch(device(), bytes); }
};

void fill(const at::Tensor& tensor, const Initialiser& start, const at::Generator& random) {
  using Draw = Initialiser::Draw;
  if (start.draw == Draw::constant) tensor.fill_(start.first);
  if (start.draw == Draw::uniform) tensor.uniform_(start.first, start.second, random);
  if (start.draw == Draw::normal) tensor.normal_(start.first, start.second, random);
  if (start.draw == Draw::ramp) tensor.copy_(at::arange(tensor.size(-1), at::kFloat) * start.second + start.first);
  if (start.then == Initialiser::Then::inverse_softplus_of_exp) tensor.exp_().expm1_();
  if (start.then != Initialiser::Then::keep) tensor.log_();
}

}  // namespace

void give_threads_to_tbb() { at::set_num_threads(1); }

std::shared_ptr<void> allocate_with_libtorch(Device device, int64_t bytes) {
  at::Tensor tensor;
  with_our_exceptions([&] { tensor = at::empty({bytes}, at::TensorOptions(at::kByte).device(torch_device(device))); });
  return {std::make_shared<at::Tensor>(tensor), tensor.data_ptr()};
}

std::unique_ptr<Arena> make_torch_arena([[maybe_unused]] Device device) {
  if constexpr (DNAMAMBA_WITH_CUDA != 0) {
    if (device.is_cuda()) return make_torch_gpu_arena(device);
  }
  return std::make_unique<TorchHostArena>();
}

WeightSource fresh_weights(int64_t seed) {
  return [random = at::detail::createCPUGenerator(seed)](const ParameterSpec& spec) {
    Array values = host_floats(spec.shape);
    fill(as_tensor(values).view(spec.shape), spec.start, random);
    return values;
  };
}

void with_our_exceptions(const std::function<void()>& work) {
  try {
    work();
  } catch (const c10::Error& failure) {
    const std::string message = failure.what_without_backtrace();
    const auto says = [&](std::string_view words) { return message.find(words) != std::string::npos; };
    // On a MIG slice libtorch asks NVML who holds the memory, is refused, and reports that in place of the shortage.
    if (dynamic_cast<const c10::OutOfMemoryError*>(&failure) != nullptr || says("CUBLAS_STATUS_ALLOC_FAILED") ||
        (says("NVML_SUCCESS ==") && says("INTERNAL ASSERT FAILED"))) {
      throw kernels::OutOfGpuMemory(message);
    }
    if (says("DefaultCPUAllocator")) throw std::bad_alloc();
    throw std::runtime_error(message);
  }
}

}  // namespace dnamamba::models
