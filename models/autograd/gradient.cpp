#include "models/autograd/gradient.hpp"

#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/functions/utils.h>

#include <utility>

namespace dnamamba::models {
namespace {

class HandWrittenBackward : public torch::autograd::Node {
 public:
  HandWrittenBackward(const Tensors& inputs, std::function<Tensors(const Tensors&)> backward)
      : Node(torch::autograd::collect_next_edges(inputs)), backward_(std::move(backward)) {}

  void release_variables() override { backward_ = nullptr; }

 protected:
  Tensors apply(Tensors&& d_outputs) override { return backward_(d_outputs); }

 private:
  std::function<Tensors(const Tensors&)> backward_;
};

}  // namespace

Tensors differentiate(const Tensors& inputs, const std::function<Pass(bool)>& forward) {
  const bool needs_gradient = torch::autograd::compute_requires_grad(at::TensorList(inputs));
  Pass pass = [&] {
    const at::NoGradGuard outside_autograd;
    return forward(needs_gradient);
  }();
  if (!needs_gradient) return pass.outputs;

  const auto node = std::make_shared<HandWrittenBackward>(inputs, std::move(pass.backward));
  for (at::Tensor& output : pass.outputs) {
    // A new handle, so the node may keep the old one without owning itself.
    if (output.defined()) output = output.detach();
    torch::autograd::set_history(output, node);
  }
  return pass.outputs;
}

}  // namespace dnamamba::models
