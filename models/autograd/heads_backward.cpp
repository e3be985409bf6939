// Every head is linear in its features and in each of its weights.
#include "models/autograd/heads_backward.hpp"

#include "models/heads/class_head.hpp"
#include "models/heads/hidden_head.hpp"
#include "models/heads/language_head.hpp"
#include "models/heads/per_base_head.hpp"

namespace dnamamba::models {
namespace {

at::Tensor features_gradient(const BackwardContext& context, const LanguageHead::Kept& kept,
                             const at::Tensor& d_logits) {
  context.add(kept.table, d_logits.t().mm(as_tensor(kept.features)));
  return d_logits.mm(context.weight(kept.table));
}

at::Tensor features_gradient(const BackwardContext& context, const HiddenHead::Kept& kept, const at::Tensor& d_hidden) {
  const at::Tensor strands = as_tensor(kept.features).unflatten(1, {-1, d_hidden.size(1)});
  context.add(kept.norm, (d_hidden * strands.mean(1)).sum(0));
  return (d_hidden * context.weight(kept.norm) / strands.size(1)).repeat({1, strands.size(1)});
}

at::Tensor features_gradient(const BackwardContext& context, const PooledHead::Kept& kept, const at::Tensor& d_logits) {
  context.add(kept.weight, d_logits.t().mm(as_tensor(kept.sums)));
  context.add(kept.bias, (d_logits * as_tensor(kept.marks.counts)).sum(0));
  return masked_sum_backward(context.layout, kept.marks, d_logits.mm(context.weight(kept.weight)));
}

at::Tensor features_gradient(const BackwardContext& context, const PositionalHead::Kept& kept,
                             const at::Tensor& d_logits) {
  const at::Tensor mask = as_tensor(kept.marks.mask), marked = as_tensor(kept.features) * mask;
  const at::Tensor d_sums = d_logits * as_tensor(kept.marks.counts);
  context.add(kept.positions, d_sums.t().mm(marked.view({d_sums.size(0), -1})));
  return head_backward(context, kept.pooled, d_logits) +
         d_sums.mm(context.weight(kept.positions)).view(marked.sizes()) * mask;
}

at::Tensor features_gradient(const BackwardContext& context, const PerBaseHead::Kept& kept,
                             const at::Tensor& d_logits) {
  context.add(kept.weight, d_logits.t().mm(as_tensor(kept.features)));
  context.add(kept.bias, d_logits.sum(0));
  return d_logits.mm(context.weight(kept.weight));
}

}  // namespace

at::Tensor masked_sum_backward(const Layout& layout, const Marks& marks, const at::Tensor& d_sums) {
  const at::Tensor lengths = as_tensor(layout.first_rows_on_device()).flatten().diff(), mask = as_tensor(marks.mask);
  return d_sums.repeat_interleave(lengths, 0, mask.numel()).mul_(mask);
}

at::Tensor head_backward(const BackwardContext& context, const Saved& saved, const at::Tensor& d_output) {
  return visit_saved<LanguageHead::Kept, HiddenHead::Kept, PooledHead::Kept, PositionalHead::Kept, PerBaseHead::Kept>(
      saved, [&](const auto& kept) { return features_gradient(context, kept, d_output); });
}

}  // namespace dnamamba::models
