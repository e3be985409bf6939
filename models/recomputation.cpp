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

struct Stretches {
  const Backbone& backbone;
  Tensors tokens;
  at::ScalarType precision;
  std::vector<State> entering;

  at::Tensor run(size_t stretch, State& state) const {
    const kernels::Sequence sequence{tokens[stretch].numel(), stretch > 0 ? 0 : kernels::kNoState,
                                     stretch + 1 < tokens.size() ? 0 : kernels::kNoState};
    return backbone.features(tokens[stretch], backbone.layout({&sequence, 1}), precision, state);
  }

  [[nodiscard]] Tensors divided(const at::Tensor& rows) const { return rows.split(tokens[0].numel()); }

  void forward(const at::Tensor& features) {
    State state;
    for (const at::Tensor& rows : divided(features)) {
      entering.push_back(state);
      rows.copy_(run(entering.size() - 1, state));
    }
  }

  // From the gradient of the state that leaves a stretch to that of the state that enters it.
  [[nodiscard]] Tensors backward(size_t stretch, const at::Tensor& d_features, const Tensors& d_leaving) const {
    const c10::AutoGradMode recording(true);
    State state = entering[stretch];
    for (BlockState& block : state) {
      for (at::Tensor& part : block) part = part.detach().requires_grad_();
    }
    Tensors entered = tensors_of(state), outputs{run(stretch, state)}, d_outputs{d_features};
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
    for (size_t stretch = tokens.size(); stretch-- > 0;) d_state = backward(stretch, d_features[stretch], d_state);
    return {at::Tensor()};
  }
};

}  // namespace

at::Tensor recomputed_features(const Backbone& backbone, const at::Tensor& tokens, int64_t stretch_rows,
                               at::ScalarType precision) {
  // The embedding stands for all parameters, so that autograd calls back.
  return differentiate({backbone.embedding()}, [&](bool) {
    const at::Tensor features = backbone.embedding().new_empty({tokens.numel(), backbone.embedding().size(1)});
    Stretches stretches{backbone, tokens.split(stretch_rows), precision, {}};
    stretches.forward(features);
    return Pass{{features}, std::move(stretches)};
  })[0];
}

}  // namespace dnamamba::models
