#pragma once

#include "models/heads/head.hpp"

namespace dnamamba::models {

// [rows, width]: the mean of the strands, times the norm's weight. It is linear, so it also takes sums of features.
class HiddenHead : public Head {
 public:
  struct Kept {
    WeightId norm;
    Array features;
  };

  explicit HiddenHead(const Features& features) : strands_(features.strands), norm_(derive(derived_, features.norm)) {}

  [[nodiscard]] Array forward(const Context& context, const Array& features, const Marks& /*marks*/,
                              Saved* saved) const override {
    Array hidden = context.arena().floats(features.rows, context.values(norm_).columns);
    check(features.is_dense() && features.columns == strands_ * hidden.columns, "these are another model's features");
    context.arena().launch(kernels::WeighRows{hidden.rows, static_cast<int>(strands_), static_cast<int>(hidden.columns),
                                              features.as<float>(), context.floats(norm_), nullptr,
                                              hidden.as<float>()});
    if (saved != nullptr) *saved = Kept{norm_, features};
    return hidden;
  }

 private:
  int64_t strands_;
  WeightId norm_;
};

}  // namespace dnamamba::models
