#include "models/autograd/blocks_backward.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/silu_backward.h>

#include "models/autograd/gemm.hpp"

namespace dnamamba::models {
namespace {

at::Tensor back(const BackwardContext& context, const Mamba1Saved& saved, const at::Tensor& d_residual,
                Tensors& d_state) {
  d_state.resize(2);
  InGradients d_in(context.layout.arena(), saved.in);
  const at::Tensor d_z = as_tensor(d_in.rest());
  // The scan's backward pass allocates the gradient of u.
  d_in.u = {};
  const ScanGradients d_scan = backward(saved.scan, context.layout, saved.sub_chunk_states,
                                        backward(context, saved.out, d_residual), d_state[1], d_z);
  const ScanWeights& ids = saved.weights;
  context.add(ids.x_proj, sum_over_rows(d_scan.selection, as_tensor(saved.scan.u)));
  context.add(ids.dt_weight, d_scan.dt_weight);
  context.add(ids.dt_bias, d_scan.dt_bias);
  context.add(ids.a, d_scan.a);
  context.add(ids.d, d_scan.d);
  gemm_add(d_scan.u, d_scan.selection, context.weight(ids.x_proj));
  d_in.u = as_array(d_scan.u);
  d_state[1] = d_scan.state_in;
  return backward(context, saved.in, d_in, d_state[0], d_residual);
}

at::Tensor back(const BackwardContext& context, const Mamba2Saved& saved, const at::Tensor& d_residual,
                Tensors& d_state) {
  d_state.resize(2);
  Arena& arena = context.layout.arena();
  InGradients d_in(arena, saved.in);
  const kernels::SsdSizes& sizes = saved.ssd.source.sizes;
  // The chunked scan's copies of B's and C's gradients then need no pass of their own to be added up.
  const int copies = saved.ssd.chunk_states.defined() ? sizes.channels() / kernels::kChunkRows : 1;
  if (!saved.in.conv.x.defined() && copies > 1 && copies <= kernels::kMostGradientCopies) {
    d_in.copies = copies;
    d_in.u_copies = arena.array(Type::bf16, d_in.u.rows, int64_t{2} * copies * sizes.states);
  }
  backward(context, saved.ssd, backward(context, saved.out, d_residual), d_state[1], {d_in.u, d_in.rest()},
           d_in.u_copies);
  return backward(context, saved.in, d_in, d_state[0], d_residual);
}

at::Tensor back(const BackwardContext& context, const Mamba3Saved& saved, const at::Tensor& d_residual,
                Tensors& d_state) {
  return backward(context, saved.in, mamba3_mix_backward(context, saved, d_residual, d_state), d_residual);
}

at::Tensor back(const BackwardContext& context, const GatedDeltaNetSaved& saved, const at::Tensor& d_residual,
                Tensors& d_state) {
  d_state.resize(3);
  const InGradients d_keys(context.layout.arena(), saved.keys), d_rest(context.layout.arena(), saved.rest);
  backward(context, saved.ssd, backward(context, saved.out, d_residual), d_state[2],
           {d_keys.u, d_rest.u, d_rest.rest()});
  return backward(context, saved.keys, d_keys, d_state[0],
                  backward(context, saved.rest, d_rest, d_state[1], d_residual));
}

// d_value = d_y·silu(gate),  d_gate = d_y·value·silu′(gate)
at::Tensor back(const BackwardContext& context, const MlpSaved& saved, const at::Tensor& d_residual,
                Tensors& /*d_state*/) {
  const at::Tensor d_y = backward(context, saved.out, d_residual);
  const Tensors x = as_tensor(saved.in.rest).chunk(2, 1);
  const at::Tensor d_x = at::cat({d_y * at::silu(x[1]), at::silu_backward(d_y * x[0], x[1])}, 1);
  return backward(context, saved.in, d_x, d_residual);
}

// Each direction's gradient includes the skip connection's, so one copy of that is subtracted.
at::Tensor back(const BackwardContext& context, const BidirectionalSaved& saved, const at::Tensor& d_residual,
                Tensors& /*d_state*/) {
  Tensors none, neither;
  const Layout& layout = context.layout;
  const Array d_added = as_array(block_backward(context, saved.reverse, mirrored(layout, d_residual), none));
  mirror_rows(layout, as_array(d_residual), d_added, {.adds = true, .factor = -1});
  at::Tensor d_before = block_backward(context, saved.forward, d_residual, neither);
  mirror_rows(layout, d_added, as_array(d_before), {.adds = true});
  return d_before;
}

at::Tensor back(const BackwardContext& context, const OwnBackward& own, const at::Tensor& d_residual,
                Tensors& d_state) {
  return own(context, d_residual, d_state);
}

}  // namespace

at::Tensor block_backward(const BackwardContext& context, const Saved& saved, const at::Tensor& d_residual,
                          Tensors& d_state) {
  return visit_saved<Mamba1Saved, Mamba2Saved, Mamba3Saved, GatedDeltaNetSaved, MlpSaved, BidirectionalSaved,
                     OwnBackward>(saved, [&](const auto& kept) { return back(context, kept, d_residual, d_state); });
}

}  // namespace dnamamba::models
