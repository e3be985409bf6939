#include "models/blocks/fused_block.hpp"

#include "models/ops/operands.hpp"

namespace dnamamba::models {

kernels::FusedProjections FusedCall::projections(kernels::ScheduleRule rule, const Array& residual,
                                                 const InProjection& in, const OutProjection& out) const {
  const Array& in_weight = context_.values(in.weight);
  const int64_t size = packing_of(context_.layout, residual).rows * in_weight.columns;
  rule.reads_backwards = context_.reads_backwards;
  return {context_.layout.schedule(rule),   static_cast<int>(in_weight.columns),
          static_cast<int>(in_weight.rows), floats_of(context_.source != nullptr ? *context_.source : residual, size),
          floats_of(residual, size),        in_weight.as<float>(),
          context_.floats(out.weight)};
}

kernels::Carried FusedCall::carry(Array& state, int64_t size) {
  const float* in = incoming(context_.layout, incoming_.emplace_back(state), size);
  state = new_slots(context_.arena(), context_.layout.slots_out(), size);
  return {in, state.as<float>()};
}

}  // namespace dnamamba::models
