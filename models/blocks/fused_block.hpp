// From a block's arrays to the kernels of kernels/fused_block.hpp.
#pragma once

#include "models/ops/projection.hpp"

namespace dnamamba::models {

// Empty unless inference there has such a kernel. Of the operation, only the sizes count.
template <class Operation>
std::optional<kernels::ScheduleRule> fused_rule([[maybe_unused]] const Operation& op, [[maybe_unused]] Arena& arena,
                                                [[maybe_unused]] Precision precision) {
  if constexpr (DNAMAMBA_WITH_CUDA != 0) {
    if (arena.device().is_cpu() || precision != Precision::bf16) return std::nullopt;
    arena.enter();
    if (const kernels::ScheduleRule rule = kernels::cuda::schedule_rule(op); rule.most_ranges > 0) return rule;
  }
  return std::nullopt;
}

// Holds the arrays of one launch.
class FusedCall {
 public:
  explicit FusedCall(const Context& context) : context_(context) {}

  [[nodiscard]] kernels::FusedProjections projections(kernels::ScheduleRule rule, const Array& residual,
                                                      const InProjection& in, const OutProjection& out) const;
  // Replaces a part of the state, with slots of that size, by an array for the outgoing one.
  kernels::Carried carry(Array& state, int64_t size);

  template <class Operation>
  void launch(Operation op, const InProjection& in) const {
    Array& kept = context_.weights[in.weight].arranged;
    const Array memory =
        kept.defined() ? kept : context_.arena().array(Type::uint8, 1, op.projections.arranged_bytes());
    op.projections.arranged = memory.data;
    op.projections.is_arranged = kept.defined();
    context_.arena().launch_on_gpu(op);
    // Only now, as a launch that runs out of memory is tried again.
    kept = memory;
  }

 private:
  const Context& context_;
  Arrays incoming_;
};

}  // namespace dnamamba::models
