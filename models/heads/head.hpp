#pragma once

#include "models/ops/context.hpp"

namespace dnamamba::models {

// The rows of a batch that count towards their sequence's result.
struct Marks {
  Array mask;    // a byte for each row
  Array counts;  // fp32: for each sequence, how many of its rows the mask sets
};

// What a head is given of its backbone.
struct Features {
  Derivation norm;      // the final norm's weight, which features come without
  int64_t strands = 1;  // an equivariant model's features are both strands', side by side

  // A weight for hidden states as one for features.
  [[nodiscard]] Derivation folded_into(const Derivation& weight) const {
    return Derivation::side_by_side(
        std::vector(strands, weight.scaled_by(norm).scaled_by(1 / static_cast<float>(strands))));
  }
};

// From a backbone's features to what a model says, in fp32.
class Head {
 public:
  Head() = default;
  Head(const Head&) = delete;
  Head& operator=(const Head&) = delete;
  virtual ~Head() = default;

  [[nodiscard]] const DerivedWeights& derived() const { return derived_; }
  [[nodiscard]] virtual Array forward(const Context& context, const Array& features, const Marks& marks,
                                      Saved* saved) const = 0;
  // What it takes for each position, beyond a few values.
  [[nodiscard]] virtual int64_t bytes_per_row() const { return 0; }

 protected:
  DerivedWeights derived_;
};

}  // namespace dnamamba::models
