#pragma once

#include "models/autograd/tensors.hpp"
#include "models/blocks/block.hpp"
#include "models/ops/projection.hpp"

namespace dnamamba::models {

// A block whose mixer, between the usual two projections, is made of libtorch's operations. Autograd finds that part's
// gradients, so it needs no kernels and no written backward pass.
class TorchBlock : public Block {
 public:
  void forward(const Context& context, const Array& residual, BlockState& state, Saved* saved) const final;

 protected:
  struct MixerInputs {
    const Layout& layout;
    at::Tensor u, rest;                          // see InProjection
    std::function<at::Tensor(WeightId)> weight;  // a matrix
  };

  // Returns the rows to project out. It replaces its state, whose parts are matrices, by the outgoing one.
  [[nodiscard]] virtual at::Tensor mix(const MixerInputs& inputs, Tensors& state) const = 0;

  InProjection in_;
  OutProjection out_;
};

}  // namespace dnamamba::models
