// From a block's tensors to the kernels of kernels/fused_block.hpp.
#pragma once

#include "models/autograd/gradient.hpp"
#include "models/ops/launch.hpp"
#include "models/ops/layout.hpp"

namespace dnamamba::models {

// Whether a block has such a kernel on its device.
class Fusion {
 public:
  Fusion() = default;

  // Of the operation, only the sizes count.
  template <class Operation>
  Fusion([[maybe_unused]] const Operation& op, [[maybe_unused]] at::Device device) {
    if constexpr (DNAMAMBA_WITH_CUDA != 0) {
      if (!device.is_cuda()) return;
      const c10::DeviceGuard guard(device);
      rule_ = kernels::cuda::schedule_rule(op);
    }
  }

  [[nodiscard]] bool serves_inference(at::ScalarType precision) const;
  // And no gradient is being recorded.
  [[nodiscard]] bool serves_now(at::ScalarType precision) const;
  [[nodiscard]] const kernels::ScheduleRule& rule() const { return rule_; }

 private:
  kernels::ScheduleRule rule_;
};

// Holds the tensors of one launch.
class FusedCall {
 public:
  FusedCall(const at::Tensor& residual, const Layout& layout)
      : residual_(residual), layout_(layout), operands_(residual) {}

  kernels::FusedProjections projections(const Fusion& fusion, const at::Tensor& in_weight,
                                        const at::Tensor& out_weight);
  float* weights(const at::Tensor& tensor);
  // Replaces a part of the state, with slots of that shape, by room for the outgoing one.
  kernels::Carried carry(at::Tensor& state, at::IntArrayRef shape);

  // Returns the residual.
  template <class Operation>
  [[nodiscard]] at::Tensor launch(const Operation& operation) const {
    operands_.launch_on_gpu(operation);
    return residual_;
  }

 private:
  const at::Tensor& residual_;
  const Layout& layout_;
  Operands operands_;
  Tensors held_;
};

}  // namespace dnamamba::models
