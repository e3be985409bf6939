#include "models/autograd/operations_backward.hpp"

#include <ATen/ops/cat.h>

#include "models/autograd/gemm.hpp"
#include "models/ops/operands.hpp"

namespace dnamamba::models {
namespace {

// The gradients of a recurrence's slots on both sides of a backward pass.
struct SlotGradients {
  Array in, out;

  SlotGradients(const Layout& layout, const Array& state_in, const at::Tensor& d_out, int64_t size)
      : in(new_slots(layout.arena(), layout.slots_in(), size)) {
    check(layout.uses_each_slot_once() && (!in.defined() || in.rows == state_in.rows),
          "a forked or unused state has no gradient");
    if (layout.slots_out() == 0) return;
    out = d_out.defined() ? as_array(d_out.contiguous()) : layout.arena().zeros(Type::fp32, layout.slots_out(), size);
    floats_of(out, layout.slots_out() * size);
  }
};

Array empty_like(Arena& arena, const Array& like) {
  return like.defined() ? arena.array(like.type, like.rows, like.columns) : Array();
}

// Writes the gradient of x, and returns that of its rows of the weight.
at::Tensor back_to_recomputed_x(const BackwardContext& context, const InProjection::Outputs& in, const InGradients& d,
                                at::Tensor& d_state) {
  const Layout& layout = context.layout;
  const Array& normed = in.normed.values;
  const auto channels = static_cast<int>(in.u.columns);
  kernels::ConvInputs conv{layout.packing(), Precision::bf16, channels, {}, in.conv.parameters.as<float>()};
  conv.conv_state_in = incoming(layout, in.conv.conv_state_in, conv.conv_state_size());
  const SlotGradients d_states(layout, in.conv.conv_state_in, d_state, conv.conv_state_size());
  const Array d_filters = layout.arena().floats(kernels::kConvRows, channels);
  const Array d_weight = layout.arena().floats(channels, normed.columns);
  layout.arena().launch_on_gpu(
      kernels::FusedConvBackward{.conv = {conv, rows_like(in.u, d.u, channels), d_states.out.as<float>(),
                                          d.projected.as_rows(), d_filters.as<float>(), d_states.in.as<float>()},
                                 .width = static_cast<int>(normed.columns),
                                 .normed = normed.data,
                                 .weight = context.weights[in.source.weight].values.as<float>(),
                                 .d_weight = d_weight.as<float>(),
                                 .copied_channels = static_cast<int>(d.u_copies.columns / d.copies),
                                 .copies = d.copies,
                                 .d_copies = d.u_copies.as_rows()});
  context.add(*in.source.filters, as_tensor(d_filters));
  d_state = as_tensor(d_states.in);
  return as_tensor(d_weight);
}

// From the gradient of (x, rest).
at::Tensor back_to_residual(const BackwardContext& context, const InProjection::Outputs& in,
                            const at::Tensor& d_projected, const at::Tensor& d_residual) {
  Arena& arena = context.layout.arena();
  const Array &normed = in.normed.values, &weight = context.weights[in.source.weight].values;
  if (!in.is_fused || normed.columns > kernels::kMostSummedWidth)
    return backward(arena, in.normed, gemm(d_projected, as_tensor(weight)), d_residual);

  const Array d_before = arena.floats(normed.rows, normed.columns);
  arena.launch_on_gpu(kernels::FusedInBackward{
      normed.rows, static_cast<int>(weight.columns), static_cast<int>(weight.rows),
      dense_like(normed, as_array(d_projected), weight.rows), weight.as<float>(), normed.data,
      in.normed.scale.as<float>(), floats_of(as_array(d_residual), normed.size()), d_before.as<float>()});
  return as_tensor(d_before);
}

}  // namespace

void BackwardContext::add(WeightId id, const at::Tensor& gradient) const {
  if (!gradient.defined()) return;
  const at::Tensor shaped = gradient.reshape({weights[id].values.rows, weights[id].values.columns});
  d_weights[id] = d_weights[id].defined() ? d_weights[id] + shaped : shaped;
}

at::Tensor backward(Arena& arena, const Normed& normed, const at::Tensor& d_normed, const at::Tensor& d_bypass) {
  const Array& values = normed.values;
  const Array d_x = arena.array(normed.source_type, values.rows, values.columns);
  arena.launch(kernels::NormBackward{
      d_x.precision(), values.precision(), values.rows, static_cast<int>(values.columns), values.data,
      floats_of(normed.scale, values.rows), dense_like(values, as_array(d_normed), values.columns),
      d_bypass.defined() ? dense_like(d_x, as_array(d_bypass), values.columns) : nullptr, d_x.data});
  return as_tensor(d_x);
}

ConvGradients backward(const Conv& conv, const Layout& layout, const at::Tensor& d_u,
                       const at::Tensor& d_conv_state_out, const at::Tensor& d_x) {
  const kernels::ConvInputs in = conv.inputs(layout);
  const SlotGradients d_states(layout, conv.conv_state_in, d_conv_state_out, in.conv_state_size());
  const Array d_parameters = layout.arena().floats(kernels::kConvRows, in.channels);
  layout.arena().launch(kernels::ConvBackward{in, rows_like(conv.x, as_array(d_u), in.channels),
                                              d_states.out.as<float>(), rows_like(conv.x, as_array(d_x), in.channels),
                                              d_parameters.as<float>(), d_states.in.as<float>()});
  return {as_tensor(d_parameters), as_tensor(d_states.in)};
}

ScanGradients backward(const Scan& scan, const Layout& layout, const Array& sub_chunk_states, const at::Tensor& d_y,
                       const at::Tensor& d_state_out, const at::Tensor& d_z) {
  const kernels::ScanInputs in = scan.inputs(layout);
  check(sub_chunk_states.defined(), "the forward pass kept no states");
  Arena& arena = layout.arena();
  const SlotGradients d_states(layout, scan.state_in, d_state_out, in.state_size());
  const Array d_u = empty_like(arena, scan.u), d_step = empty_like(arena, scan.u);
  const Array d_selection = empty_like(arena, scan.selection);
  const Array d_parameters = arena.floats(in.states + 2, in.channels);
  arena.launch(kernels::ScanBackward{in, floats_of(sub_chunk_states, in.packing.sub_chunks * in.state_size()),
                                     rows_like(scan.u, as_array(d_y), in.channels), d_states.out.as<float>(),
                                     d_u.as_rows(), rows_like(scan.u, as_array(d_z), in.channels), d_step.as_rows(),
                                     d_selection.from_column(in.rank).as_rows(), d_parameters.as<float>(),
                                     d_states.in.as<float>()});
  gemm_into(as_tensor(d_selection.column_range(0, in.rank)), as_tensor(d_step), as_tensor(scan.dt_weight).t());
  const at::Tensor by_channel = as_tensor(d_parameters);
  return {.u = as_tensor(d_u),
          .selection = as_tensor(d_selection),
          .dt_weight = sum_over_rows(as_tensor(scan.selection.column_range(0, in.rank)), as_tensor(d_step)),
          .dt_bias = by_channel[in.states + 1],
          .a = by_channel.slice(0, 0, in.states),
          .d = by_channel[in.states],
          .state_in = as_tensor(d_states.in)};
}

at::Tensor backward(const BackwardContext& context, const OutProjection::Outputs& out, const at::Tensor& d_residual) {
  Arena& arena = context.layout.arena();
  const at::Tensor multiplied = as_tensor(out.multiplied);
  if (out.is_fused) {
    const kernels::OutInputs in = out.fused_inputs(context.weights);
    const Array d_product = arena.array(Type::bf16, in.rows, in.width), d_y = empty_like(arena, out.multiplied);
    arena.launch_on_gpu(
        kernels::FusedOutBackward{in, floats_of(as_array(d_residual), d_product.size()), d_product.data, d_y.data});
    context.add(out.weight, sum_over_rows(as_tensor(d_product), multiplied));
    return as_tensor(d_y);
  }
  const at::Tensor d_added = d_residual.to(multiplied.scalar_type());
  context.add(out.weight, sum_over_rows(d_added, multiplied));
  const at::Tensor d_multiplied = gemm(d_added, context.weight(out.weight));
  return out.scale.defined() ? backward(arena, {out.multiplied, out.scale, out.multiplied.type}, d_multiplied)
                             : d_multiplied;
}

InGradients::InGradients(Arena& arena, const InProjection::Outputs& in)
    : u(empty_like(arena, in.u)), projected(arena.array(in.rest.type, in.rest.rows, in.u.columns + in.rest.columns)) {}

InGradients::InGradients(Arena& arena, const InProjection::Outputs& in, const at::Tensor& d_u, const at::Tensor& d_rest)
    : InGradients(arena, in) {
  if (u.defined()) as_tensor(u).copy_(d_u);
  if (in.rest.columns > 0) as_tensor(rest()).copy_(d_rest);
}

void backward(const BackwardContext& context, const SsdOperator::Call& call, const at::Tensor& d_y, at::Tensor& d_state,
              const Arrays& d_arrays, const Array& d_key_copies) {
  const SsdOperator& op = call.source;
  Arena& arena = call.layout.arena();
  const SlotGradients d_states(call.layout, call.state_in, d_state, op.sizes.state_size());
  Arrays d_parameters;
  as_tensor(from_column(d_arrays, op.columns.steps)).zero_();
  const std::array<std::optional<WeightId>, 3> ids{op.per_head, op.keys, op.mimo};
  for (const auto& id : ids) d_parameters.push_back(id ? empty_like(arena, context.weights[*id].values) : Array());

  kernels::SsdRows d_rows = call.rows_of(d_arrays);
  if (d_key_copies.defined()) {
    d_rows.k = d_key_copies.as_rows();
    d_rows.q = d_key_copies.from_column(d_key_copies.columns / 2).as_rows();
  }
  arena.launch(
      kernels::SsdBackward{call.inputs(context.weights),
                           rows_like(from_column(call.arrays, op.columns.v), as_array(d_y), op.sizes.channels()),
                           d_states.out.as<float>(),
                           d_rows,
                           {d_parameters[0].as<float>(), d_parameters[1].as<float>(), d_parameters[2].as<float>()},
                           d_states.in.as<float>(),
                           d_key_copies.defined()});
  for (size_t i = 0; i < ids.size(); ++i) {
    if (ids[i]) context.add(*ids[i], as_tensor(d_parameters[i]));
  }
  d_state = as_tensor(d_states.in);
}

at::Tensor backward(const BackwardContext& context, const InProjection::Outputs& in, const InGradients& d,
                    at::Tensor& d_state, const at::Tensor& d_residual) {
  if (in.source.filters && !in.conv.x.defined()) {
    Tensors d_weight{back_to_recomputed_x(context, in, d, d_state)};
    if (in.rest.columns > 0) d_weight.push_back(sum_over_rows(as_tensor(d.rest()), as_tensor(in.normed.values)));
    context.add(in.source.weight, at::cat(d_weight));
    return back_to_residual(context, in, as_tensor(d.projected), d_residual);
  }
  if (in.source.filters) {
    const ConvGradients d_conv =
        backward(in.conv, context.layout, as_tensor(d.u), d_state, as_tensor(d.projected.column_range(0, d.u.columns)));
    context.add(*in.source.filters, d_conv.parameters);
    d_state = d_conv.conv_state_in;
  }
  return backward(context, in, as_tensor(d.projected), d_residual);
}

at::Tensor backward(const BackwardContext& context, const InProjection::Outputs& in, const at::Tensor& d_projected,
                    const at::Tensor& d_residual) {
  context.add(in.source.weight, sum_over_rows(d_projected, as_tensor(in.normed.values)));
  return back_to_residual(context, in, d_projected, d_residual);
}

at::Tensor mirrored(const Layout& layout, const at::Tensor& x, bool reverses_columns) {
  return as_tensor(mirrored(layout, as_array(x), reverses_columns));
}

}  // namespace dnamamba::models
