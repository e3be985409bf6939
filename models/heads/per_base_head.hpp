#pragma once

#include "models/heads/head.hpp"
#include "models/ops/operations.hpp"

namespace dnamamba::models {

// [rows, outputs]: the logits of each base's labels, as BaseOutputs lays them out.
class PerBaseHead : public Head {
 public:
  static constexpr const char* kBias = "head.bias";

  struct Kept {
    WeightId weight, bias;
    Array features;
  };

  PerBaseHead(const Features& features, int64_t outputs, const Declare& declare) : outputs_(outputs) {
    const Derivation weight = declare({"head.weight", {outputs, features.norm.columns()}, Role::matrix, normal(0.02)});
    weight_ = derive(derived_, features.folded_into(weight), Use::fp32_gemm);
    bias_ = derive(derived_, declare({kBias, {outputs}, Role::exact, constant(0)}));
  }

  [[nodiscard]] Array forward(const Context& context, const Array& features, const Marks& /*marks*/,
                              Saved* saved) const override {
    Array logits = context.multiplied(features, weight_);
    copy_rows(context.arena(), context.values(bias_), logits, /*adds=*/true);
    if (saved != nullptr) *saved = Kept{weight_, bias_, features};
    return logits;
  }

  [[nodiscard]] int64_t bytes_per_row() const override { return outputs_ * int64_t{sizeof(float)}; }

 private:
  WeightId weight_ = 0, bias_ = 0;
  int64_t outputs_;
};

}  // namespace dnamamba::models
