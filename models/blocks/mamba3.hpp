// The Mamba-3 block: a trapezoidal update, and a complex state in the form of rotations of B and C.
//
// Its state is h and the last position's v and k. The kernels know only h, so the part of the trapezoid that
// reaches across two batches is added here.
#pragma once

#include "models/autograd/index_map.hpp"
#include "models/autograd/layers.hpp"
#include "models/autograd/ssd.hpp"
#include "models/blocks/block.hpp"
#include "models/blocks/fused_block.hpp"

namespace dnamamba::models {

class Mamba3Block : public Block {
 public:
  Mamba3Block(const Config& config, const ParameterScope& scope);

  [[nodiscard]] at::Tensor forward(const at::Tensor& residual, const Layout& layout, at::ScalarType precision,
                                   BlockState& state) const override;
  [[nodiscard]] Stepper stepper(const at::Tensor& residual, int64_t context) const override;
  [[nodiscard]] BlockMemory memory(at::ScalarType precision) const override;

 protected:
  // With the norm's weight folded in, and its rows in the order of `columns_`.
  [[nodiscard]] virtual at::Tensor in_proj() const;
  // All that follows that projection.
  [[nodiscard]] at::Tensor mix(const Projected& in, const Layout& layout, BlockState& state) const;

  kernels::SsdSizes sizes_;
  kernels::SsdColumns columns_;
  int64_t projected_columns_ = 0;
  Rearrangement channels_, keys_;

 private:
  void lay_out(int64_t rank, int64_t angles, at::Device device);
  [[nodiscard]] SsdOperator heads() const;
  [[nodiscard]] at::Tensor entering_state(const at::Tensor& projected, const Layout& layout,
                                          const BlockState& state) const;
  [[nodiscard]] BlockState leaving_state(const at::Tensor& projected, const Layout& layout, const SsdOperator& all,
                                         const at::Tensor& matrix) const;
  at::Tensor run_fused(const at::Tensor& residual, const Layout& layout, BlockState& state) const;

  Fusion fusion_;
  Rearrangement projected_, values_;
  at::Tensor norm_, in_proj_, dt_bias_, no_decay_log_, b_norm_, c_norm_, b_bias_, c_bias_, d_, out_proj_;
  Tensors mimo_;  // in the order of kernels::MimoWeight
};

}  // namespace dnamamba::models
