#pragma once

#include "models/heads/head.hpp"

namespace dnamamba::models {

// [rows, tokens]: the logits of each token. Its weights are the embedding's.
class LanguageHead : public Head {
 public:
  struct Kept {
    WeightId table;
    Array features;
  };

  // `embeddings` has the table as each strand reads it.
  LanguageHead(const Features& features, std::vector<Derivation> embeddings) {
    for (Derivation& embedding : embeddings) embedding = embedding.scaled_by(features.norm);
    table_ = derive(derived_, Derivation::side_by_side(embeddings), Use::fp32_gemm);
  }

  [[nodiscard]] Array forward(const Context& context, const Array& features, const Marks& /*marks*/,
                              Saved* saved) const override {
    if (saved != nullptr) *saved = Kept{table_, features};
    return context.multiplied(features, table_);
  }

  [[nodiscard]] WeightId table() const { return table_; }

 private:
  WeightId table_ = 0;
};

}  // namespace dnamamba::models
