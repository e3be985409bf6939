#include "models/blocks/fused_block.hpp"

#include <c10/core/GradMode.h>

#include "models/ops/slots.hpp"

namespace dnamamba::models {

bool Fusion::serves_inference(at::ScalarType precision) const {
  return rule_.most_ranges > 0 && precision == at::kBFloat16;
}

bool Fusion::serves_now(at::ScalarType precision) const {
  return serves_inference(precision) && !c10::GradMode::is_enabled();
}

kernels::FusedProjections FusedCall::projections(const Fusion& fusion, const at::Tensor& in_weight,
                                                 const at::Tensor& out_weight) {
  const int64_t width = in_weight.size(1);
  return {layout_.schedule(fusion.rule()),
          static_cast<int>(width),
          static_cast<int>(in_weight.size(0)),
          operands_.floats(residual_, {packing_of(layout_, residual_).rows, width}),
          weights(in_weight),
          weights(out_weight)};
}

float* FusedCall::weights(const at::Tensor& tensor) {
  return operands_.floats(held_.emplace_back(tensor.contiguous()), tensor.sizes());
}

kernels::Carried FusedCall::carry(at::Tensor& state, at::IntArrayRef shape) {
  kernels::Carried carried;
  if (layout_.slots_in() > 0) {
    TORCH_CHECK(state.defined() && state.size(0) >= layout_.slots_in() && state.sizes().slice(1) == shape,
                "a sequence starts from a state that is missing");
    carried.in = weights(state);
  }
  std::vector<int64_t> sizes{layout_.slots_out()};
  sizes.insert(sizes.end(), shape.begin(), shape.end());
  state = layout_.slots_out() > 0 ? operands_.new_floats(sizes) : at::Tensor();
  carried.out = operands_.floats(state, sizes);
  return carried;
}

}  // namespace dnamamba::models
