#include "pipelines/training/activations.hpp"

namespace dnamamba::pipelines {

using models::as_tensor;

Activations::Activations(const models::TrainableModel& model, DeviceBatch batch, int64_t most_rows)
    : model_(model), batch_(std::move(batch)) {
  if (batch_.ids.rows <= most_rows || batch_.layout.sequences().size() > 1 || !model.model.backbone().streams()) {
    models::TensorState no_state;
    features_ = model.features(batch_.ids, batch_.layout, no_state);
    return;
  }
  features_ = model.recomputed_features(batch_.ids, most_rows);
}

at::Tensor Activations::class_logits() const {
  return model_.apply(models::HeadKind::classes, features_, batch_.layout, batch_.marks) /
         as_tensor(batch_.marks.counts);
}

at::Tensor Activations::embeddings() const {
  const at::Tensor sums = models::TrainableModel::pooled(features_, batch_.layout, batch_.marks);
  return model_.apply(models::HeadKind::hidden, sums, batch_.layout);
}

at::Tensor Activations::log_likelihood_sum() const {
  const at::Tensor all = model_.apply(models::HeadKind::language, features_, batch_.layout).log_softmax(1);
  return (all.gather(1, as_tensor(batch_.targets).to(at::kLong)) * as_tensor(batch_.marks.mask)).sum();
}

}  // namespace dnamamba::pipelines
