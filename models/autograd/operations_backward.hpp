// The backward passes of models/ops. They run outside autograd. A gradient that is undefined stands for zeros.
#pragma once

#include "models/autograd/tensors.hpp"
#include "models/ops/projection.hpp"
#include "models/ops/ssd.hpp"

namespace dnamamba::models {

// What a backward pass works with.
struct BackwardContext {
  const Weights& weights;
  const Layout& layout;
  Tensors& d_weights;  // by WeightId

  [[nodiscard]] at::Tensor weight(WeightId id) const { return as_tensor(weights[id].values); }
  // Adds to a weight's gradient, given in any shape of its size.
  void add(WeightId id, const at::Tensor& gradient) const;
};

// Calls `visit` with what was saved, which must have one of those types.
template <class First, class... Others>
auto visit_saved(const Saved& saved, const auto& visit) {
  if constexpr (sizeof...(Others) > 0) {
    if (saved.type() != typeid(First)) return visit_saved<Others...>(saved, visit);
  }
  return visit(std::any_cast<const First&>(saved));
}

// `d_bypass` is the gradient that reaches x around the norm.
at::Tensor backward(Arena& arena, const Normed& normed, const at::Tensor& d_normed, const at::Tensor& d_bypass = {});

struct ConvGradients {
  at::Tensor parameters, conv_state_in;
};

// Writes d_x.
ConvGradients backward(const Conv& conv, const Layout& layout, const at::Tensor& d_u,
                       const at::Tensor& d_conv_state_out, const at::Tensor& d_x);

struct ScanGradients {
  at::Tensor u, selection, dt_weight, dt_bias, a, d, state_in;
};

// Writes d_z.
ScanGradients backward(const Scan& scan, const Layout& layout, const Array& sub_chunk_states, const at::Tensor& d_y,
                       const at::Tensor& d_state_out, const at::Tensor& d_z);

// The rest add to their weights' gradients. `d_state` comes as that of the outgoing state, and leaves as that of the
// incoming one.

// Returns the gradient of y.
at::Tensor backward(const BackwardContext& context, const OutProjection::Outputs& out, const at::Tensor& d_residual);

// Writes the gradients of its arrays. Given `d_key_copies`, it leaves those of k and then q there, not yet added up.
void backward(const BackwardContext& context, const SsdOperator::Call& call, const at::Tensor& d_y, at::Tensor& d_state,
              const Arrays& d_arrays, const Array& d_key_copies = {});

// The gradients of an InProjection's outputs, or uninitialised arrays for them.
struct InGradients {
  Array u, projected;  // the latter of (x, rest)
  // See kernels::FusedConvBackward.
  int copies = 1;
  Array u_copies;

  InGradients(Arena& arena, const InProjection::Outputs& in);
  InGradients(Arena& arena, const InProjection::Outputs& in, const at::Tensor& d_u, const at::Tensor& d_rest);
  [[nodiscard]] Array rest() const { return projected.from_column(u.columns); }
};

// Returns the gradient of the residual before the block, from those of u, the rest and the residual after it.
at::Tensor backward(const BackwardContext& context, const InProjection::Outputs& in, const InGradients& d,
                    at::Tensor& d_state, const at::Tensor& d_residual);

// The same from the gradient of (x, rest).
at::Tensor backward(const BackwardContext& context, const InProjection::Outputs& in, const at::Tensor& d_projected,
                    const at::Tensor& d_residual);

// It is its own backward pass.
at::Tensor mirrored(const Layout& layout, const at::Tensor& x, bool reverses_columns = false);

}  // namespace dnamamba::models
