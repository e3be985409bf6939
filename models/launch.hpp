// From tensors to the kernels' plain structs, and on to the back end that holds them.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/DeviceGuard.h>

#include <vector>

#include "kernels/causal_conv.hpp"
#include "kernels/masked_sum.hpp"
#include "kernels/matrix_state.hpp"
#include "kernels/rms_norm.hpp"
#include "kernels/selective_scan.hpp"
#include "kernels/step.hpp"
#include "models/gpu.hpp"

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
    std::vector<at::Tensor> scratch;
    kernels::Launch context;
    context.scratch = [&](int64_t count) { return scratch.emplace_back(new_floats({count})).data_ptr<float>(); };
    if constexpr (DNAMAMBA_WITH_CUDA != 0) {
      if (options_.device().is_cuda()) {
        const c10::DeviceGuard guard(options_.device());
        context.stream = current_gpu_stream(options_.device().index());
        kernels::cuda::run(operation, context);
        return;
      }
    }
    kernels::cpu::run(operation, context);
  }

 private:
  at::TensorOptions options_;
  int64_t rows_;
};

}  // namespace dnamamba::models
