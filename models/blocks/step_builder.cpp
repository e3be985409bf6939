#include "models/blocks/step_builder.hpp"

#include "models/ops/operands.hpp"
#include "models/ops/operations.hpp"

namespace dnamamba::models {

float* StepBuilder::state(int64_t size) {
  return states_.emplace_back(context_.arena.zeros(Type::fp32, context_.residual.rows, size)).as<float>();
}

kernels::StepProjections StepBuilder::projections(const Weight& in_proj, WeightId out_proj) {
  const Array& residual = context_.residual;
  return {residual.rows,
          static_cast<int>(residual.columns),
          static_cast<int>(in_proj.values.rows),
          static_cast<int>(values(out_proj).columns),
          floats_of(residual, residual.rows * in_proj.values.columns),
          hold(in_proj.values),
          floats(out_proj),
          in_proj.packed,
          context_.weights[out_proj].packed};
}

kernels::StepConv StepBuilder::conv(const Array& parameters) {
  return {static_cast<int>(parameters.columns), hold(parameters), state(kernels::kConvStateRows * parameters.columns)};
}

Stepper StepBuilder::stepper_of(std::function<void()> step, int64_t scratch_floats) const {
  int64_t count = scratch_floats;
  for (const Array& state : states_) count += state.columns;
  const auto resume = [states = states_, &arena = context_.arena](const BlockState& from, int64_t first, int64_t rows) {
    for (size_t i = 0; i < states.size(); ++i)
      copy_rows(arena, from.at(i).row_range(0, 1), states[i].row_range(first, rows));
  };
  return {std::move(step), resume, count * int64_t{sizeof(float)}};
}

}  // namespace dnamamba::models
