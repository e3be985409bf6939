#pragma once

#include "models/inputs/input_layer.hpp"

namespace dnamamba::models {

// A row of the embedding for each token. Its ids are the tokens themselves.
class TokenTable : public InputLayer {
 public:
  struct Kept {
    WeightId table;
    Array tokens;
  };

  explicit TokenTable(WeightId table) : table_(table) {}

  [[nodiscard]] const Tokeniser& tokeniser() const override;
  [[nodiscard]] Array forward(const Context& context, const Array& ids, Saved* saved) const override;
  [[nodiscard]] int64_t bytes_per_row() const override { return 0; }

 private:
  WeightId table_;
};

// For a table with a row for each token: those of A and T exchanged, and those of C and G.
Derivation complemented(const Derivation& table);

}  // namespace dnamamba::models
