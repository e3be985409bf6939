#include "models/ops/projection.hpp"

#include "models/ops/operands.hpp"

namespace dnamamba::models {
namespace {

bool can_fuse(const Array& source, const Weight& weight) {
  return weight.rounded.defined() && kernels::can_fuse(source.columns) && source.is_dense();
}

Normed empty_norm(Arena& arena, const Array& source, bool needed) {
  if (!needed) return {};
  return {arena.array(Type::bf16, source.rows, source.columns), arena.floats(source.rows, 1), source.type};
}

kernels::FusedNorm fused_norm(std::optional<float> epsilon, const Normed& kept) {
  return {epsilon.has_value(), epsilon.value_or(0), kept.values.data, kept.scale.as<float>()};
}

// Returns the outgoing convolution states.
Array project_fused(const Context& context, const Array& residual, int channels, bool saves,
                    InProjection::Outputs& out) {
  const Array& weight = context.weights[out.source.weight].rounded;
  Arena& arena = context.arena();
  out.rest = arena.array(Type::bf16, residual.rows, weight.rows - channels);
  out.normed = empty_norm(arena, residual, saves);
  kernels::FusedInProjection op{.conv = {packing_of(context.layout, residual), Precision::bf16, channels},
                                .width = static_cast<int>(residual.columns),
                                .rest_columns = static_cast<int>(out.rest.columns),
                                .residual = floats_of(residual, residual.rows * weight.columns),
                                .norm = fused_norm(kernels::kNormEpsilon, out.normed),
                                .weight = weight.data,
                                .rest = out.rest.as_rows()};
  Array conv_state_out;
  if (channels > 0) {
    out.u = arena.array(Type::bf16, residual.rows, channels);
    if (saves) out.conv.x = arena.array(Type::bf16, residual.rows, channels);
    conv_state_out = new_slots(arena, context.layout.slots_out(), op.conv.conv_state_size());
    op.conv.x = out.conv.x.as_rows();
    op.conv.parameters = out.conv.parameters.as<float>();
    op.conv.conv_state_in = incoming(context.layout, out.conv.conv_state_in, op.conv.conv_state_size());
    op.u = out.u.as_rows();
    op.conv_state_out = conv_state_out.as<float>();
  }
  arena.launch_on_gpu(op);
  return conv_state_out;
}

}  // namespace

InProjection::Outputs InProjection::forward(const Context& context, const Array& residual, Array& conv_state,
                                            bool saves) const {
  constexpr int kMostFusedChannels = 1024;  // their filters stay in shared memory
  Outputs out{.source = *this};
  if (filters) out.conv = {{}, context.values(*filters), conv_state};
  const auto channels = static_cast<int>(out.conv.parameters.columns);
  if (can_fuse(residual, context.weights[weight]) && channels % kernels::kFusedColumns == 0 &&
      channels <= kMostFusedChannels && context.values(weight).rows % kernels::kTile == 0) {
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

OutProjection::Outputs OutProjection::forward(const Context& context, const Array& residual, const Array& y,
                                              bool saves) const {
  const Weight& matrix = context.weights[weight];
  Arena& arena = context.arena();
  if (!can_fuse(y, matrix) || residual.columns % kernels::kFusedColumns != 0) {
    const Normed normed = norm_epsilon ? normalise(arena, y, y.precision(), *norm_epsilon) : Normed();
    Outputs out{weight, norm_epsilon ? normed.values : y, normed};
    matrix.multiply(out.multiplied, residual, /*adds=*/true);
    return out;
  }

  check(y.type == Type::bf16 && y.columns == matrix.rounded.columns, "a projection's arrays do not match");
  const Normed kept = empty_norm(arena, y, saves && norm_epsilon);
  arena.launch_on_gpu(kernels::FusedOutProjection{
      y.rows, static_cast<int>(y.columns), static_cast<int>(residual.columns), y.data, fused_norm(norm_epsilon, kept),
      matrix.rounded.data, floats_of(residual, y.rows * matrix.rounded.rows)});
  return {weight, norm_epsilon ? kept.values : y, kept};
}

}  // namespace dnamamba::models
