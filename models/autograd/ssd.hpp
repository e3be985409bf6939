// The recurrences of kernels/ssd.hpp on tensors, with their gradients.
#pragma once

#include "kernels/step.hpp"
#include "models/autograd/gradient.hpp"
#include "models/format/config.hpp"
#include "models/ops/layout.hpp"

namespace dnamamba::models {

struct SsdOperator {
  kernels::SsdSizes sizes;
  // Counted through a block's arrays of rows as if they stood side by side. The steps end theirs.
  kernels::SsdColumns columns;
  at::Tensor per_head, keys, mimo;  // see kernels::SsdParameters

  // Returns y, of v's type, and replaces the state [slots, H·P, N] by the outgoing one.
  [[nodiscard]] at::Tensor run(const Tensors& arrays, const Layout& layout, at::Tensor& state) const;

  // What its forward pass keeps for each position, beside its inputs.
  static int64_t kept_bytes(const kernels::SsdSizes& sizes, at::Device device, at::ScalarType precision);
  // What its backward pass takes for each position, beside the gradients of its inputs.
  static int64_t backward_bytes(const kernels::SsdSizes& sizes, at::ScalarType precision);
};

kernels::SsdSizes padded_ssd_sizes(kernels::Rule rule, int64_t heads, int64_t head_size, int64_t states);

// From the keys that Mamba-2 and Mamba-3 share.
kernels::SsdSizes mamba_ssd_sizes(kernels::Rule rule, const Config& config);

}  // namespace dnamamba::models
