// Joins a hand-written forward and backward pass to libtorch's autograd.
#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <vector>

namespace dnamamba::models {

using Tensors = std::vector<at::Tensor>;

struct Pass {
  Tensors outputs;
  // From the outputs' gradients to the inputs'. That of an output which the loss does not use is undefined.
  // It holds what it needs until it has run.
  std::function<Tensors(const Tensors&)> backward;
};

// Runs `forward` outside autograd, telling it whether a backward pass may follow. Inputs and outputs may be
// undefined. An output may be an input that was overwritten, provided that nothing else still needs it.
Tensors differentiate(const Tensors& inputs, const std::function<Pass(bool)>& forward);

}  // namespace dnamamba::models
