// From tensors to the kernels' plain structs, and on to the back end that holds them.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/DeviceGuard.h>

#include <vector>

#include "kernels/causal_conv.hpp"
#include "kernels/fused_block.hpp"
#include "kernels/look_up.hpp"
#include "kernels/masked_sum.hpp"
#include "kernels/out_of_memory.hpp"
#include "kernels/projection.hpp"
#include "kernels/rms_norm.hpp"
#include "kernels/selective_scan.hpp"
#include "kernels/ssd.hpp"
#include "kernels/step.hpp"
#include "models/ops/gpu.hpp"

namespace dnamamba::models {

// Checks the tensors of one operation against their expected shapes, types and device.
class Operands {
 public:
  // Activations share the first one's type, device and number of rows.
  explicit Operands(const at::Tensor& first);

  [[nodiscard]] kernels::Precision precision() const;
  [[nodiscard]] kernels::Rows rows(const at::Tensor& activations, int64_t columns) const;
  [[nodiscard]] void* dense(const at::Tensor& activations, int64_t columns) const;
  // Dense fp32. An undefined tensor gives null.
  [[nodiscard]] float* floats(const at::Tensor& tensor, at::IntArrayRef shape) const;

  [[nodiscard]] at::Tensor new_rows(int64_t columns) const;
  [[nodiscard]] at::Tensor new_floats(at::IntArrayRef shape) const;

  template <class Operation>
  void launch(const Operation& operation) const {
    if (options_.device().is_cuda()) return launch_on_gpu(operation);
    std::vector<at::Tensor> scratch;
    kernels::cpu::run(operation, context(scratch));
  }

  template <class Operation>
  void launch_on_gpu([[maybe_unused]] const Operation& operation) const {
    TORCH_CHECK(DNAMAMBA_WITH_CUDA != 0 && options_.device().is_cuda(), "this kernel needs a GPU");
    if constexpr (DNAMAMBA_WITH_CUDA != 0) {
      const c10::DeviceGuard guard(options_.device());
      std::vector<at::Tensor> scratch;
      try {
        kernels::cuda::run(operation, context(scratch));
      } catch (const kernels::OutOfGpuMemory& shortage) {
        C10_THROW_ERROR(OutOfMemoryError, shortage.what());
      }
    }
  }

 private:
  [[nodiscard]] kernels::Launch context(std::vector<at::Tensor>& scratch) const;

  at::TensorOptions options_;
  int64_t rows_;
};

}  // namespace dnamamba::models
