// Joins a hand-written forward and backward pass to libtorch's autograd.
#pragma once

#include <functional>

#include "models/autograd/tensors.hpp"

namespace dnamamba::models {

struct Pass {
  Tensors outputs;
  // From the outputs' gradients to the inputs'. That of an output which the loss does not use is undefined.
  // It holds what it needs until it has run.
  std::function<Tensors(const Tensors&)> backward;
};

// Runs `forward` outside autograd, telling it whether a backward pass may follow. Inputs and outputs may be
// undefined.
Tensors differentiate(const Tensors& inputs, const std::function<Pass(bool)>& forward);

}  // namespace dnamamba::models
