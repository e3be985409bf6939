#pragma once

#include "models/autograd/trainable_model.hpp"
#include "pipelines/core/batch.hpp"

namespace dnamamba::pipelines {

// A batch after the backbone, under autograd: what a loss is made from.
class Activations {
 public:
  // From zero state. A lone sequence longer than `most_rows` is recomputed in stretches, if the model streams.
  Activations(const models::TrainableModel& model, DeviceBatch batch, int64_t most_rows);

  // [sequences, outputs]: the mean over each sequence's marked rows.
  [[nodiscard]] at::Tensor class_logits() const;
  // [sequences, width]: in the direction of what `embed` gives for one strand.
  [[nodiscard]] at::Tensor embeddings() const;
  // [rows, outputs], for a model that labels bases, and their Supervision's values.
  [[nodiscard]] at::Tensor base_logits() const {
    return model_.apply(models::HeadKind::classes, features_, batch_.layout);
  }
  [[nodiscard]] at::Tensor base_targets() const { return models::as_tensor(batch_.values); }
  // For a model with an index: see TrainableModel::taxon_loss.
  [[nodiscard]] at::Tensor taxon_loss(const at::Tensor& taxa) const {
    return model_.taxon_loss(class_logits(), batch_.hits, taxa);
  }
  // Of the marked rows' targets, from a softmax over every token.
  [[nodiscard]] at::Tensor log_likelihood_sum() const;

 private:
  const models::TrainableModel& model_;
  DeviceBatch batch_;
  at::Tensor features_;
};

}  // namespace dnamamba::pipelines
