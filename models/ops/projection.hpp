// A block's two big GEMMs with the passes beside them. A GPU fuses them where it can.
#pragma once

#include <optional>

#include "models/ops/context.hpp"
#include "models/ops/operations.hpp"

namespace dnamamba::models {

// (x, rest) = rms(residual)·weightᵀ, and u is the convolution of x. Without filters there is only the rest.
struct InProjection {
  WeightId weight = 0;  // with the norm's weight folded in
  std::optional<WeightId> filters;

  struct Outputs;
  // Replaces the convolution's state by the outgoing one.
  [[nodiscard]] Outputs forward(const Context& context, const Array& residual, Array& conv_state, bool saves) const;
  [[nodiscard]] Outputs forward(const Context& context, const Array& residual, bool saves) const;
};

// The bytes of x for each position if the backward pass recomputes it, so that it is not kept, and otherwise 0.
int64_t recomputed_x_bytes(Device device, Precision precision, int64_t width, int64_t channels);

struct InProjection::Outputs {
  Array u, rest;
  // The others are for a backward pass, and undefined without one. So is conv.x where that recomputes it.
  InProjection source;
  Normed normed;
  Conv conv;
  bool is_fused = false;
};

// residual += y·weightᵀ, where y first goes through a norm if there is an epsilon.
struct OutProjection {
  WeightId weight = 0;
  std::optional<float> norm_epsilon;

  // For a backward pass.
  struct Outputs {
    WeightId weight = 0;
    Array multiplied;  // y, or its norm unless it is fused
    Array scale;       // of the norm, if there is one
    bool is_fused = false;

    [[nodiscard]] kernels::OutInputs fused_inputs(const Weights& weights) const;
  };

  // NOLINTNEXTLINE(modernize-use-nodiscard)
  Outputs forward(const Context& context, const Array& residual, const Array& y) const;
};

}  // namespace dnamamba::models
