#include "models/heads/class_head.hpp"

#include <cmath>

#include "models/ops/operands.hpp"
#include "models/ops/operations.hpp"

namespace dnamamba::models {
namespace {

void add_for_each_mark(Arena& arena, const Marks& marks, kernels::Rows x, const Array& sums) {
  arena.launch(kernels::AddCounted{sums.rows, static_cast<int>(sums.columns), floats_of(marks.counts, sums.rows), x,
                                   sums.as<float>()});
}

}  // namespace

PooledHead::PooledHead(const Features& features, int64_t outputs, const Declare& declare) {
  const ParameterScope scope{declare, derived_, "head."};
  const Derivation weight = scope.add("weight", {outputs, features.norm.columns()}, Role::matrix, normal(0.02));
  weight_ = scope.derive(features.folded_into(weight), Use::fp32_gemm);
  bias_ = scope.derive(scope.add("bias", {outputs}, Role::exact, constant(0)));
}

Array PooledHead::forward(const Context& context, const Array& features, const Marks& marks, Saved* saved) const {
  const Array sums = masked_sum(context.layout, features, marks.mask);
  Array logits = context.multiplied(sums, weight_);
  add_for_each_mark(context.arena(), marks, {context.floats(bias_), 0}, logits);
  if (saved != nullptr) *saved = Kept{weight_, bias_, marks, sums};
  return logits;
}

PositionalHead::PositionalHead(const Features& features, int64_t outputs, int64_t length, const Declare& declare)
    : PooledHead(features, outputs, declare), outputs_(outputs), length_(length) {
  const int64_t width = features.norm.columns();
  const Derivation weight = declare({"head.positions", {outputs, length, width}, Role::matrix, constant(0)});
  // Divided by √length, because a mean would give one position too little weight for a short run to learn it.
  const float share = 1 / std::sqrt(static_cast<float>(length));
  positions_ =
      derive(derived_, features.folded_into(weight.reshaped(-1, width)).scaled_by(share).reshaped(outputs, -1));
}

Array PositionalHead::forward(const Context& context, const Array& features, const Marks& marks, Saved* saved) const {
  check(features.rows == context.layout.packing().sequences * length_, "an aligned head takes one length");
  Saved* pooled = saved != nullptr ? &saved->emplace<Kept>(Kept{{}, positions_, marks, features}).pooled : nullptr;
  Array logits = PooledHead::forward(context, features, marks, pooled);
  const Array by_row = context.arena().floats(features.rows, outputs_);
  context.arena().launch(kernels::PositionDots{
      features.rows, static_cast<int>(length_), static_cast<int>(features.columns), static_cast<int>(outputs_),
      features.as<float>(), floats_of(context.values(positions_), outputs_ * length_ * features.columns),
      by_row.as<float>()});
  const Array by_sequence = masked_sum(context.layout, by_row, marks.mask);
  add_for_each_mark(context.arena(), marks, by_sequence.as_rows(), logits);
  return logits;
}

}  // namespace dnamamba::models
