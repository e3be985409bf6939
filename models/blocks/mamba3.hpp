// The Mamba-3 block: a trapezoidal update, and a complex state in the form of rotations of B and C.
//
// Its state is h and the last position's v and k (the paper's x and B). The scan knows only h, so two small passes add
// the part of the trapezoid that reaches across two batches.
#pragma once

#include "models/blocks/block.hpp"
#include "models/blocks/saved.hpp"

namespace dnamamba::models {

class Mamba3Block : public Block {
 public:
  enum StatePart : uint8_t { kMatrix, kLastValues, kLastKeys, kStateParts };

  Mamba3Block(const Config& config, const ParameterScope& scope);

  void forward(const Context& context, const Array& residual, BlockState& state, Saved* saved) const override;
  [[nodiscard]] Stepper stepper(const StepContext& context) const override;
  [[nodiscard]] BlockMemory memory(Arena& arena, Precision precision) const override;
  [[nodiscard]] std::optional<kernels::ScheduleRule> fusion(Arena& arena, Precision precision) const override;

 protected:
  // All that follows the projection in, whose columns are all in `rest`.
  [[nodiscard]] Mamba3Saved mix(const Context& context, const Array& residual, const InProjection::Outputs& in,
                                BlockState& state, bool saves) const;

  InProjection in_;
  SsdOperator ssd_;
  int64_t projected_columns_ = 0;
  IndexMap channels_, keys_;  // from the checkpoint's order to the kernels'

 private:
  IndexMap lay_out(int64_t rank, int64_t angles, bool mimo);

  OutProjection out_;
  int64_t width_;
};

}  // namespace dnamamba::models
