#include "models/ops/projection.hpp"

#include "models/ops/operands.hpp"

namespace dnamamba::models {
namespace {

bool can_fuse(const Weight& weight, const Array& residual) {
  return weight.is_bf16_on_gpu && weight.values.rows % kernels::kTile == 0 &&
         weight.values.columns % kernels::kTile == 0 && residual.columns <= kernels::kMostFusedWidth;
}

bool recomputes_x(Device device, Precision precision, int64_t width, int64_t channels) {
  return device.is_cuda() && precision == Precision::bf16 && width <= kernels::kMostRecomputedWidth &&
         width % kernels::kTile == 0 && channels % kernels::kTile == 0 && channels <= kernels::kMostFusedConvChannels;
}

// Returns the outgoing convolution states.
Array project_fused(const Context& context, const Array& residual, int channels, bool saves,
                    InProjection::Outputs& out) {
  const Array& weight = context.values(out.source.weight);
  Arena& arena = context.arena();
  out.rest = arena.array(Type::bf16, residual.rows, weight.rows - channels);
  if (saves) out.normed = {arena.array(Type::bf16, residual.rows, residual.columns), arena.floats(residual.rows, 1)};
  kernels::FusedInProjection op{.conv = {{packing_of(context.layout, residual), Precision::bf16, channels}},
                                .width = static_cast<int>(residual.columns),
                                .rest_columns = static_cast<int>(out.rest.columns),
                                .residual = floats_of(residual, residual.rows * weight.columns),
                                .weight = weight.as<float>(),
                                .rest = out.rest.as_rows(),
                                .normed = out.normed.values.data,
                                .scale = out.normed.scale.as<float>()};
  Array conv_state_out;
  if (channels > 0) {
    out.u = arena.array(Type::bf16, residual.rows, channels);
    if (saves && !recomputes_x(arena.device(), Precision::bf16, residual.columns, channels))
      out.conv.x = arena.array(Type::bf16, residual.rows, channels);
    kernels::ConvInputs& in = op.conv.in;
    conv_state_out = new_slots(arena, context.layout.slots_out(), in.conv_state_size());
    in.x = out.conv.x.as_rows();
    in.parameters = out.conv.parameters.as<float>();
    in.conv_state_in = incoming(context.layout, out.conv.conv_state_in, in.conv_state_size());
    op.conv.u = out.u.as_rows();
    op.conv.conv_state_out = conv_state_out.as<float>();
  }
  arena.launch_on_gpu(op);
  return conv_state_out;
}

}  // namespace

int64_t recomputed_x_bytes(Device device, Precision precision, int64_t width, int64_t channels) {
  return recomputes_x(device, precision, width, channels) ? channels * bytes_of(precision) : 0;
}

InProjection::Outputs InProjection::forward(const Context& context, const Array& residual, Array& conv_state,
                                            bool saves) const {
  Outputs out{.source = *this};
  if (filters) out.conv = {{}, context.values(*filters), conv_state};
  const auto channels = static_cast<int>(out.conv.parameters.columns);
  out.is_fused = can_fuse(context.weights[weight], residual) && channels % kernels::kTile == 0 &&
                 channels <= kernels::kMostFusedConvChannels;
  if (out.is_fused) {
    conv_state = project_fused(context, residual, channels, saves, out);
    return out;
  }

  out.normed = normalise(context.arena(), residual, context.precision);
  const Array all = context.multiplied(out.normed.values, weight);
  if (!saves) out.normed = {};
  out.rest = all.from_column(channels);
  if (filters) {
    out.conv.x = all.column_range(0, channels);
    out.u = context.arena().array(all.type, all.rows, channels);
    conv_state = out.conv.forward(context.layout, out.u);
  }
  return out;
}

InProjection::Outputs InProjection::forward(const Context& context, const Array& residual, bool saves) const {
  Array no_conv_state;
  return forward(context, residual, no_conv_state, saves);
}

OutProjection::Outputs OutProjection::forward(const Context& context, const Array& residual, const Array& y) const {
  const Weight& matrix = context.weights[weight];
  Arena& arena = context.arena();
  if (!can_fuse(matrix, residual) || !y.is_dense()) {
    const Normed normed = norm_epsilon ? normalise(arena, y, y.precision(), *norm_epsilon) : Normed();
    Outputs out{weight, norm_epsilon ? normed.values : y, normed.scale};
    matrix.multiply(out.multiplied, residual, /*adds=*/true);
    return out;
  }

  Outputs out{weight, y, norm_epsilon ? arena.floats(y.rows, 1) : Array(), /*is_fused=*/true};
  arena.launch_on_gpu(kernels::FusedOutProjection{out.fused_inputs(context.weights), norm_epsilon.value_or(0),
                                                  floats_of(residual, y.rows * matrix.values.rows)});
  return out;
}

kernels::OutInputs OutProjection::Outputs::fused_inputs(const Weights& weights) const {
  const Array& matrix = weights[weight].values;
  check(multiplied.type == Type::bf16 && multiplied.columns == matrix.columns, "a projection's arrays do not match");
  return {multiplied.rows,
          static_cast<int>(matrix.columns),
          static_cast<int>(matrix.rows),
          multiplied.data,
          matrix.as<float>(),
          scale.as<float>()};
}

}  // namespace dnamamba::models
