#pragma once

#include <any>

#include "models/ops/layout.hpp"
#include "models/weights/prepare.hpp"

namespace dnamamba::models {

// What a forward pass works with. The weights are those of its backbone or head.
struct Context {
  const Weights& weights;
  const Layout& layout;
  Precision precision;  // of activations other than the residual
  // A fused block can read other rows than those that it adds to, and each sequence from its end.
  const Array* source = nullptr;
  bool reads_backwards = false;

  [[nodiscard]] Arena& arena() const { return layout.arena(); }
  [[nodiscard]] const Array& values(WeightId id) const { return weights[id].values; }
  [[nodiscard]] float* floats(WeightId id) const { return values(id).as<float>(); }
  [[nodiscard]] float* floats(std::optional<WeightId> id) const { return id ? floats(*id) : nullptr; }

  // x·weightᵀ, in x's type.
  [[nodiscard]] Array multiplied(const Array& x, WeightId id) const {
    Array out = arena().array(x.type, x.rows, values(id).rows);
    weights[id].multiply(x, out, /*adds=*/false);
    return out;
  }
};

// What a forward pass keeps for its backward pass, which models/autograd finds by its type. Inference passes a null
// pointer in place of one.
using Saved = std::any;

}  // namespace dnamamba::models
