#include "models/recomputation.hpp"

#include <c10/core/GradMode.h>
#include <torch/csrc/autograd/autograd.h>

namespace dnamamba::models {
namespace {

Tensors tensors_of(const State& state) {
  Tensors all;
  for (const BlockState& block : state) all.insert(all.end(), block.begin(), block.end());
  return all;
}

struct Slabs {
  const Backbone& backbone;
  Tensors tokens;
  at::ScalarType precision;
  std::vector<State> entering;

  at::Tensor run(size_t slab, State& state) const {
    const kernels::Sequence sequence{tokens[slab].numel(), slab > 0 ? 0 : kernels::kNoState,
                                     slab + 1 < tokens.size() ? 0 : kernels::kNoState};
    return backbone.features(tokens[slab], backbone.layout({&sequence, 1}), precision, state);
  }

  [[nodiscard]] Tensors divided(const at::Tensor& rows) const { return rows.split(tokens[0].numel()); }

  void forward(const at::Tensor& features) {
    State state;
    for (const at::Tensor& rows : divided(features)) {
      entering.push_back(state);
      rows.copy_(run(entering.size() - 1, state));
    }
  }

  // From the gradient of the state that leaves a slab to that of the state that enters it.
  [[nodiscard]] Tensors backward(size_t slab, const at::Tensor& d_features, const Tensors& d_leaving) const {
    const c10::AutoGradMode recording(true);
    State state = entering[slab];
    for (BlockState& block : state) {
      for (at::Tensor& part : block) part = part.detach().requires_grad_();
    }
    Tensors entered = tensors_of(state), outputs{run(slab, state)}, d_outputs{d_features};
    const Tensors leaving = tensors_of(state);
    for (size_t i = 0; i < d_leaving.size(); ++i) {
      if (!d_leaving[i].defined()) continue;
      outputs.push_back(leaving[i]);
      d_outputs.push_back(d_leaving[i]);
    }
    torch::autograd::backward(outputs, d_outputs);
    for (at::Tensor& part : entered) part = at::Tensor(part.grad());
    return entered;
  }

  Tensors operator()(const Tensors& d_outputs) const {
    const Tensors d_features = divided(d_outputs[0]);
    Tensors d_state;
    for (size_t slab = tokens.size(); slab-- > 0;) d_state = backward(slab, d_features[slab], d_state);
    return {at::Tensor()};
  }
};

}  // namespace

at::Tensor recomputed_features(const Backbone& backbone, const at::Tensor& tokens, int64_t slab_rows,
                               at::ScalarType precision) {
  // The embedding stands for all parameters, so that autograd calls back.
  return differentiate({backbone.embedding()}, [&](bool) {
    const at::Tensor features = backbone.embedding().new_empty({tokens.numel(), backbone.embedding().size(1)});
    Slabs slabs{backbone, tokens.split(slab_rows), precision, {}};
    slabs.forward(features);
    return Pass{{features}, std::move(slabs)};
  })[0];
}

}  // namespace dnamamba::models
