#include "models/torch_blocks/torch_block.hpp"

#include <ATen/Parallel.h>
#include <c10/core/GradMode.h>
#include <torch/csrc/autograd/autograd.h>

#include "models/autograd/blocks_backward.hpp"
#include "models/autograd/libtorch.hpp"

namespace dnamamba::models {
namespace {

// The mixer's own autograd graph, from its leaves to its outputs.
struct MixerGraph {
  InProjection::Outputs in;
  OutProjection::Outputs out;
  at::Tensor u, rest, y;
  Tensors state_in, state_out;
  std::map<WeightId, at::Tensor> weights;

  // The convolution's state comes before the mixer's.
  at::Tensor operator()(const BackwardContext& context, const at::Tensor& d_residual, Tensors& d_state) const {
    d_state.resize(1 + state_out.size());
    Tensors outputs{y}, d_outputs{backward(context, out, d_residual)};
    for (size_t i = 0; i < state_out.size(); ++i) {
      if (!d_state[1 + i].defined()) continue;
      outputs.push_back(state_out[i]);
      d_outputs.push_back(d_state[1 + i]);
    }
    torch::autograd::backward(outputs, d_outputs);

    const auto gradient = [](const at::Tensor& leaf) { return leaf.defined() ? leaf.grad() : leaf; };
    for (const auto& [id, weight] : weights) context.add(id, weight.grad());
    d_state.resize(1);
    for (const at::Tensor& part : state_in) d_state.push_back(gradient(part));
    return backward(context, in, {context.layout.arena(), in, gradient(u), gradient(rest)}, d_state[0], d_residual);
  }
};

}  // namespace

void TorchBlock::forward(const Context& context, const Array& residual, BlockState& state, Saved* saved) const {
  const bool saves = saved != nullptr;
  const auto leaf = [&](const Array& array) {
    return array.defined() ? as_tensor(array).requires_grad_(saves) : at::Tensor();
  };
  if (state.empty()) state.emplace_back();
  MixerGraph graph{in_.forward(context, residual, state[0], saves)};

  with_our_exceptions([&] {
    // libtorch's thread count and gradient mode are per thread.
    at::internal::lazy_init_num_threads();
    const c10::AutoGradMode recording(saves);
    graph.u = leaf(graph.in.u);
    graph.rest = leaf(graph.in.rest);
    for (size_t i = 1; i < state.size(); ++i) graph.state_in.push_back(leaf(state[i]));
    graph.state_out = graph.state_in;
    const auto weight = [&](WeightId id) {
      return graph.weights.try_emplace(id, leaf(context.values(id))).first->second;
    };
    graph.y =
        mix({context.layout, graph.u, graph.rest, weight}, graph.state_out).to(graph.rest.scalar_type()).contiguous();
  });

  state.resize(1);
  for (const at::Tensor& part : graph.state_out) state.push_back(as_array(part));
  graph.out = out_.forward(context, residual, as_array(graph.y));
  if (saves) *saved = OwnBackward(std::move(graph));
}

}  // namespace dnamamba::models
