// Mamba-3's scan goes backward in one kernel. These are the gradients of the two small passes around it, for each of S
// sequences and H heads:
//
//   entry  g = h + late·Σ_r v_r·k_rᵀ, where late = softplus(dt + dt_bias)·sigmoid(−mix)
//   exit   v_r = x·mimo_x_r,  k_r = rms(b_r)·weight_r + bias_r
#include <ATen/ops/softplus.h>

#include "models/autograd/blocks_backward.hpp"
#include "models/blocks/mamba3.hpp"

namespace dnamamba::models {
namespace {

struct TrapezoidBackward {
  const BackwardContext& context;
  const SsdOperator& op;
  at::Tensor projected, d_projected;
  const kernels::SsdSizes& sizes = op.sizes;

  // [S, H, R, P or N]
  [[nodiscard]] at::Tensor by_rank(const at::Tensor& slots) const {
    return slots.reshape({slots.size(0), sizes.heads, sizes.rank, -1});
  }

  void add_to_rows(const at::Tensor& rows, int64_t first_column, const at::Tensor& gradient) const {
    const at::Tensor flat = gradient.flatten(1).to(d_projected.scalar_type());
    d_projected.narrow(1, first_column, flat.size(1)).index_add_(0, rows, flat);
  }

  void exit(const at::Tensor& d_values, const at::Tensor& d_keys) const {
    const at::Tensor rows = as_tensor(context.layout.ends().last_rows).flatten();
    const at::Tensor last = projected.index_select(0, rows).to(at::kFloat);
    if (d_values.defined() && !op.mimo) add_to_rows(rows, op.columns.v, d_values);
    if (d_values.defined() && op.mimo) {
      const at::Tensor mimo = context.weight(*op.mimo).view({kernels::kMimoWeights, sizes.heads, sizes.rank, -1});
      const at::Tensor x = last.narrow(1, op.columns.v, sizes.channels()).unflatten(1, {sizes.heads, 1, -1});
      const at::Tensor d_mimo = mimo.new_zeros(mimo.sizes());
      d_mimo[kernels::kMimoX].copy_((by_rank(d_values) * x).sum(0));
      context.add(*op.mimo, d_mimo);
      add_to_rows(rows, op.columns.v, (by_rank(d_values) * mimo[kernels::kMimoX]).sum(2));
    }
    if (!d_keys.defined()) return;

    const at::Tensor keys = context.weight(*op.keys).view({2, 1 + sizes.heads, sizes.rank, -1});
    const at::Tensor b = last.narrow(1, op.columns.k, sizes.key_width()).unflatten(1, {sizes.rank, -1});
    const auto mean = [&](const at::Tensor& x) { return x.sum(2, /*keepdim=*/true) / sizes.unpadded_states; };
    const at::Tensor scale = (mean(b.square()) + kernels::kNormEpsilon).rsqrt(), normed = b * scale;
    const at::Tensor d_shared = by_rank(d_keys).sum(1), d_normed = d_shared * keys[1][0];
    const at::Tensor d_weights = keys.new_zeros(keys.sizes());
    d_weights[1][0].copy_((d_shared * normed).sum(0));
    d_weights[1].slice(0, 1).copy_(by_rank(d_keys).sum(0));
    context.add(*op.keys, d_weights);
    add_to_rows(rows, op.columns.k, scale * (d_normed - normed * mean(d_normed * normed)));
  }

  // Returns the gradients of the incoming state.
  [[nodiscard]] Tensors entry(const Tensors& state, const at::Tensor& d_entering) const {
    const at::Tensor rows = as_tensor(context.layout.ends().first_rows).flatten();
    const at::Tensor slots = as_tensor(context.layout.ends().slots_in).flatten();
    const at::Tensor first = projected.index_select(0, rows).to(at::kFloat), per_head = context.weight(op.per_head);
    const auto column_of = [&](kernels::StepColumn group) { return op.columns.steps + int64_t{group} * sizes.heads; };
    const at::Tensor dt = first.narrow(1, column_of(kernels::kNextDt), sizes.heads) + per_head[kernels::kDtBias];
    const at::Tensor share = first.narrow(1, column_of(kernels::kNextMix), sizes.heads).neg().sigmoid();
    const at::Tensor late = at::softplus(dt) * share;

    const at::Tensor v = by_rank(state[Mamba3Block::kLastValues].index_select(0, slots));
    const at::Tensor k = by_rank(state[Mamba3Block::kLastKeys].index_select(0, slots));
    const at::Tensor d_g = d_entering.view({-1, sizes.heads, sizes.head_size, sizes.states});
    const at::Tensor along_v = k.matmul(d_g.mT()), d_late = (along_v * v).sum({2, 3});
    const at::Tensor d_dt = d_late * share * dt.sigmoid(), d_per_head = per_head.new_zeros(per_head.sizes());
    add_to_rows(rows, column_of(kernels::kNextDt), d_dt);
    add_to_rows(rows, column_of(kernels::kNextMix), d_late * late * (share - 1));
    d_per_head[kernels::kDtBias].copy_(d_dt.sum(0));
    context.add(op.per_head, d_per_head);

    const at::Tensor each_head = late.view({-1, sizes.heads, 1, 1});
    Tensors d_state{d_entering, along_v * each_head, v.matmul(d_g) * each_head};
    for (size_t part = 0; part < d_state.size(); ++part)
      d_state[part] = state[part].new_zeros(state[part].sizes()).index_add_(0, slots, d_state[part].flatten(1));
    return d_state;
  }
};

}  // namespace

at::Tensor mamba3_mix_backward(const BackwardContext& context, const Mamba3Saved& saved, const at::Tensor& d_residual,
                               Tensors& d_state) {
  d_state.resize(Mamba3Block::kStateParts);
  at::Tensor d_matrix = d_state[Mamba3Block::kMatrix];
  const InGradients d_in(context.layout.arena(), saved.in);
  backward(context, saved.ssd, backward(context, saved.out, d_residual), d_matrix, {d_in.projected});
  at::Tensor d_projected = as_tensor(d_in.projected);
  const TrapezoidBackward ends{context, saved.ssd.source, as_tensor(saved.in.rest), d_projected};
  if (context.layout.slots_out() > 0) ends.exit(d_state[Mamba3Block::kLastValues], d_state[Mamba3Block::kLastKeys]);
  d_state = context.layout.slots_in() > 0 ? ends.entry(as_tensors(saved.state_in), d_matrix) : Tensors(d_state.size());
  return d_projected;
}

}  // namespace dnamamba::models
