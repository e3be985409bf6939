#include "models/ops/launch.hpp"

#include <ATen/ops/empty.h>

#include <limits>

namespace dnamamba::models {

Operands::Operands(const at::Tensor& first) : options_(first.options()), rows_(first.size(0)) {
  TORCH_CHECK(first.scalar_type() == at::kFloat || first.scalar_type() == at::kBFloat16, "kernels take fp32 or bf16");
}

kernels::Precision Operands::precision() const {
  return options_.dtype() == at::kFloat ? kernels::Precision::fp32 : kernels::Precision::bf16;
}

kernels::Rows Operands::rows(const at::Tensor& activations, int64_t columns) const {
  TORCH_CHECK(activations.sizes() == at::IntArrayRef({rows_, columns}) && activations.dtype() == options_.dtype() &&
                  activations.device() == options_.device() && (columns == 1 || activations.stride(1) == 1) &&
                  activations.stride(0) <= std::numeric_limits<int>::max(),
              "expected ", rows_, " rows of ", columns, " adjacent values, like the first operand; got ",
              activations.toString(), activations.sizes());
  return {activations.data_ptr(), activations.stride(0)};
}

void* Operands::dense(const at::Tensor& activations, int64_t columns) const {
  TORCH_CHECK(activations.is_contiguous(), "expected dense activations");
  return rows(activations, columns).data;
}

float* Operands::floats(const at::Tensor& tensor, at::IntArrayRef shape) const {
  if (!tensor.defined()) return nullptr;
  TORCH_CHECK(tensor.sizes() == shape && tensor.is_contiguous() && tensor.device() == options_.device(),
              "expected a dense ", shape, " beside the first operand; got ", tensor.toString(), tensor.sizes());
  return tensor.data_ptr<float>();
}

at::Tensor Operands::new_rows(int64_t columns) const { return at::empty({rows_, columns}, options_); }

at::Tensor Operands::new_floats(at::IntArrayRef shape) const { return at::empty(shape, options_.dtype(at::kFloat)); }

kernels::Launch Operands::context(std::vector<at::Tensor>& scratch) const {
  return {options_.device().is_cuda() ? current_gpu_stream(options_.device().index()) : nullptr,
          [&](int64_t count) { return scratch.emplace_back(new_floats({count})).data_ptr<float>(); }};
}

}  // namespace dnamamba::models
