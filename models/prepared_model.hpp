#pragma once

#include "models/model.hpp"

namespace dnamamba::models {

// A model ready for inference on one device, with its weights as they were when this was made. The model and the arena
// must outlive it.
class PreparedModel {
 public:
  PreparedModel(const Model& source, Arena& its_arena, Precision its_precision);

  [[nodiscard]] Layout layout(std::span<const kernels::Sequence> sequences) const {
    return model.backbone().layout(sequences, arena);
  }

  // See Backbone::forward.
  [[nodiscard]] Array features(const Array& ids, const Layout& layout, State& state,
                               std::optional<int64_t> layers = {}) const;

  [[nodiscard]] Array apply(HeadKind kind, const Array& features, const Layout& layout, const Marks& marks = {}) const;

  // For a model with a TaxonHead.
  [[nodiscard]] Candidates score_taxa(const ScorerInput& input) const {
    return model.taxon_head()->scorer.score(scorer_weights_, input);
  }

  [[nodiscard]] const Weights& backbone_weights() const { return backbone_weights_; }
  [[nodiscard]] const Weights& head_weights(HeadKind kind) const { return head_weights_[static_cast<size_t>(kind)]; }

  // An estimate that errs high.
  [[nodiscard]] int64_t bytes_per_row() const;

  const Model& model;
  Arena& arena;
  Precision precision;  // of activations

 private:
  Weights backbone_weights_;
  std::array<Weights, kHeadKinds> head_weights_;
  std::vector<float> scorer_weights_;
};

}  // namespace dnamamba::models
