#include "models/ops/projection.hpp"

#include "models/ops/gemm.hpp"
#include "models/ops/slots.hpp"

namespace dnamamba::models {
namespace {

int size_of(const at::Tensor& tensor, int64_t dimension) { return static_cast<int>(tensor.size(dimension)); }

bool can_fuse(const at::Tensor& source, at::ScalarType precision) {
  return source.is_cuda() && precision == at::kBFloat16 && kernels::can_fuse(source.size(1)) && source.is_contiguous();
}

Normed room_for_norm(const at::Tensor& source, bool needed) {
  if (!needed) return {};
  return {source.new_empty(source.sizes(), at::kBFloat16), source.new_empty({source.size(0)}, at::kFloat),
          source.scalar_type()};
}

kernels::FusedNorm fused_norm(std::optional<float> epsilon, const Normed& kept) {
  if (!kept.values.defined()) return {epsilon.has_value(), epsilon.value_or(0)};
  return {true, epsilon.value_or(0), kept.values.data_ptr(), kept.scale.data_ptr<float>()};
}

InProjection::Outputs fused(const InProjection& in, const Layout& layout, int channels, bool needs_gradient) {
  const int width = size_of(in.residual, 1), rest_columns = size_of(in.weight, 0) - channels;
  const at::Tensor weight = in.weight.to(at::kBFloat16).contiguous();
  InProjection::Outputs out{.rest = weight.new_empty({in.residual.size(0), rest_columns}),
                            .normed = room_for_norm(in.residual, needs_gradient)};
  const Operands like(out.rest);
  kernels::FusedInProjection op{.conv = {packing_of(layout, in.residual), kernels::Precision::bf16, channels},
                                .width = width,
                                .rest_columns = rest_columns,
                                .residual = like.floats(in.residual, in.residual.sizes()),
                                .norm = fused_norm(kernels::kNormEpsilon, out.normed),
                                .weight = Operands(weight).dense(weight, width),
                                .rest = like.rows(out.rest, rest_columns)};
  if (channels > 0) {
    out.u = like.new_rows(channels);
    out.conv_state_out = new_slots(like, layout.slots_out(), kernels::kConvStateRows, channels);
    op.conv.parameters = like.floats(in.conv, {kernels::kConvRows, channels});
    op.conv.conv_state_in = incoming(like, layout, in.conv_state_in, kernels::kConvStateRows, channels);
    op.u = like.rows(out.u, channels);
    op.conv_state_out = like.floats(out.conv_state_out, {layout.slots_out(), kernels::kConvStateRows, channels});
    if (needs_gradient) op.conv.x = like.rows(out.x = like.new_rows(channels), channels);
  }
  like.launch_on_gpu(op);
  return out;
}

}  // namespace

InProjection::Outputs InProjection::forward(const Layout& layout, at::ScalarType precision, bool needs_gradient) const {
  constexpr int kMostFusedChannels = 1024;  // their filters stay in shared memory
  const int channels = conv.defined() ? size_of(conv, 1) : 0;
  if (can_fuse(residual, precision) && channels % kernels::kFusedColumns == 0 && channels <= kMostFusedChannels &&
      weight.size(0) % kernels::kTile == 0) {
    return fused(*this, layout, channels, needs_gradient);
  }
  Outputs out{.normed = normalise(residual, precision)};
  const at::Tensor all = gemm(out.normed.values, weight.t());
  out.rest = all.slice(1, channels);
  if (channels > 0) {
    out.x = all.slice(1, 0, channels);
    out.u = all.new_empty(out.x.sizes());
    out.conv_state_out = Conv{out.x, conv, conv_state_in}.forward(layout, out.u);
  }
  return out;
}

Normed OutProjection::forward(bool needs_gradient) const {
  if (!can_fuse(y, y.scalar_type()) || residual.size(1) % kernels::kFusedColumns != 0) {
    const Normed normed = norm_epsilon ? normalise(y, y.scalar_type(), *norm_epsilon) : Normed();
    gemm_add(residual, norm_epsilon ? normed.values : y, weight.t());
    return normed;
  }
  const int channels = size_of(y, 1), width = size_of(weight, 0);
  const at::Tensor cast = weight.to(at::kBFloat16).contiguous();
  const Normed kept = room_for_norm(y, needs_gradient && norm_epsilon);
  const Operands like(y);
  like.launch_on_gpu(kernels::FusedOutProjection{y.size(0), channels, width, like.dense(y, channels),
                                                 fused_norm(norm_epsilon, kept), Operands(cast).dense(cast, channels),
                                                 like.floats(residual, {y.size(0), width})});
  return kept;
}

}  // namespace dnamamba::models
