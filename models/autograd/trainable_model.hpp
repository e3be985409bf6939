#pragma once

#include "models/autograd/backbone_backward.hpp"
#include "models/autograd/derive.hpp"
#include "models/model.hpp"

namespace dnamamba::models {

// A model under autograd. Its backbone is one node and each head another: the forward passes that inference runs, and
// written backward passes. Its tensors share the model's parameters, so the model is always up to date. The model and
// the arena must outlive it, and the model must get no other head or tables meanwhile.
class TrainableModel {
 public:
  // Moves the model's parameters to the arena's device.
  TrainableModel(Model& source, Arena& its_arena, Precision its_precision);

  [[nodiscard]] const TrainedParameters& parameters() const { return parameters_; }
  void freeze_all_but_head();

  // See Backbone::forward. Gradients pass through the state too.
  [[nodiscard]] at::Tensor features(const Array& ids, const Layout& layout, TensorState& state,
                                    std::optional<int64_t> layers = {}) const;
  // The same for one sequence from zero state, keeping only the state before each stretch of at most that many rows.
  // The backward pass runs each stretch again, last first.
  [[nodiscard]] at::Tensor recomputed_features(const Array& ids, int64_t most_rows) const;

  [[nodiscard]] at::Tensor apply(HeadKind kind, const at::Tensor& features, const Layout& layout,
                                 const Marks& marks = {}) const;

  // [sequences, width]: the sum of each sequence's marked rows.
  [[nodiscard]] static at::Tensor pooled(const at::Tensor& features, const Layout& layout, const Marks& marks);

  // The sum of TaxonScorer::loss over sequences, from the mean outputs of a TaxonHead.
  [[nodiscard]] at::Tensor taxon_loss(const at::Tensor& outputs, std::span<const io::HitCounts> hits,
                                      const at::Tensor& taxa) const;

  const Model& model;
  Arena& arena;
  Precision precision;

 private:
  TrainedParameters parameters_;
  WeightMaker backbone_;
  std::array<WeightMaker, kHeadKinds> heads_;
};

}  // namespace dnamamba::models
