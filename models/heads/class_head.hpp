#pragma once

#include "models/heads/head.hpp"

namespace dnamamba::models {

// [sequences, outputs]: the sum of the class logits over each sequence's marked rows.
class PooledHead : public Head {
 public:
  struct Kept {
    WeightId weight, bias;
    Marks marks;
    Array sums;
  };

  PooledHead(const Features& features, int64_t outputs, const Declare& declare);

  [[nodiscard]] Array forward(const Context& context, const Array& features, const Marks& marks,
                              Saved* saved) const override;

 private:
  WeightId weight_ = 0, bias_ = 0;
};

// The same, with further weights for each position of whole sequences of one length.
class PositionalHead : public PooledHead {
 public:
  struct Kept {
    Saved pooled;
    WeightId positions;
    Marks marks;
    Array features;
  };

  PositionalHead(const Features& features, int64_t outputs, int64_t length, const Declare& declare);

  [[nodiscard]] Array forward(const Context& context, const Array& features, const Marks& marks,
                              Saved* saved) const override;
  [[nodiscard]] int64_t bytes_per_row() const override { return outputs_ * int64_t{sizeof(float)}; }

 private:
  WeightId positions_ = 0;
  int64_t outputs_, length_;
};

}  // namespace dnamamba::models
