#include "models/ops/operations.hpp"

#include "models/ops/gemm.hpp"
#include "models/ops/slots.hpp"

namespace dnamamba::models {
namespace {

int columns(const at::Tensor& matrix) { return static_cast<int>(matrix.size(1)); }

kernels::ConvInputs conv_inputs(const Conv& conv, const Operands& operands, const Layout& layout) {
  const int channels = columns(conv.x);
  return {packing_of(layout, conv.x),
          operands.precision(),
          channels,
          operands.rows(conv.x, channels),
          operands.floats(conv.parameters, {kernels::kConvRows, channels}),
          incoming(operands, layout, conv.conv_state_in, kernels::kConvStateRows, channels)};
}

kernels::ScanInputs scan_inputs(const Scan& scan, const Operands& operands, const Layout& layout) {
  const int channels = columns(scan.u);
  const auto states = static_cast<int>(scan.a.size(0));
  const auto rank = static_cast<int>(scan.dt_weight.size(0));
  TORCH_CHECK(states <= kernels::kMaxScanStates && rank <= kernels::kMaxScanRank,
              "too many states, or too high a rank");
  return {packing_of(layout, scan.u),
          operands.precision(),
          channels,
          states,
          rank,
          operands.rows(scan.u, channels),
          operands.rows(scan.z, channels),
          operands.rows(scan.selection, rank + 2 * states),
          operands.floats(scan.dt_weight, {rank, channels}),
          operands.floats(scan.dt_bias, {channels}),
          operands.floats(scan.a, {states, channels}),
          operands.floats(scan.d, {channels})};
}

Normed normalise_into(const at::Tensor& values, const at::Tensor& x, float epsilon) {
  const Operands source(x), operands(values);
  const at::Tensor scale = operands.new_floats({x.size(0)});
  operands.launch(kernels::NormForward{source.precision(), operands.precision(), x.size(0), columns(x), epsilon,
                                       source.dense(x, columns(x)), values.data_ptr(), scale.data_ptr<float>()});
  return {values, scale, x.scalar_type()};
}

}  // namespace

Normed normalise(const at::Tensor& x, at::ScalarType precision, float epsilon) {
  TORCH_CHECK(x.scalar_type() == at::kFloat || x.scalar_type() == precision, "a norm does not add precision");
  return normalise_into(x.new_empty(x.sizes(), precision), x, epsilon);
}

void normalise_in_place(const at::Tensor& x) { normalise_into(x, x, kernels::kNormEpsilon); }

at::Tensor normalise_backward(const Normed& normed, const at::Tensor& d_normed, const at::Tensor& d_bypass) {
  const at::IntArrayRef shape = normed.values.sizes();
  const int width = columns(normed.values);
  at::Tensor d_x = normed.values.new_empty(shape, normed.source_type);
  const Operands source(d_x), operands(normed.values);
  operands.launch(kernels::NormBackward{source.precision(), operands.precision(), shape[0], width,
                                        operands.dense(normed.values, width), operands.floats(normed.scale, {shape[0]}),
                                        operands.dense(d_normed, width),
                                        d_bypass.defined() ? source.dense(d_bypass, width) : nullptr, d_x.data_ptr()});
  return d_x;
}

at::Tensor Conv::forward(const Layout& layout, const at::Tensor& u) const {
  const Operands operands(x);
  const kernels::ConvInputs in = conv_inputs(*this, operands, layout);
  at::Tensor conv_state_out = new_slots(operands, layout.slots_out(), kernels::kConvStateRows, in.channels);
  operands.launch(kernels::ConvForward{
      in, operands.rows(u, in.channels),
      operands.floats(conv_state_out, {layout.slots_out(), kernels::kConvStateRows, in.channels})});
  return conv_state_out;
}

Conv::Gradients Conv::backward(const Layout& layout, const at::Tensor& d_u, const at::Tensor& d_conv_state_out,
                               const at::Tensor& d_x) const {
  const Operands operands(x);
  const kernels::ConvInputs in = conv_inputs(*this, operands, layout);
  const SlotGradients d_conv_states(operands, layout, conv_state_in, d_conv_state_out, kernels::kConvStateRows,
                                    in.channels);
  const at::Tensor d_parameters = operands.new_floats(parameters.sizes());
  operands.launch(kernels::ConvBackward{in, operands.rows(d_u, in.channels), d_conv_states.out_data,
                                        operands.rows(d_x, in.channels), d_parameters.data_ptr<float>(),
                                        d_conv_states.in_data});
  return {d_parameters, d_conv_states.in};
}

Scan::Outputs Scan::forward(const Layout& layout, const at::Tensor& y, bool keep_sub_chunk_states) const {
  const Operands operands(u);
  const kernels::ScanInputs in = scan_inputs(*this, operands, layout);
  Outputs out{new_slots(operands, layout.slots_out(), in.states, in.channels),
              new_slots(operands, keep_sub_chunk_states ? in.packing.sub_chunks : 0, in.states, in.channels)};
  operands.launch(kernels::ScanForward{
      in, incoming(operands, layout, state_in, in.states, in.channels), operands.rows(y, in.channels),
      operands.floats(out.state_out, {layout.slots_out(), in.states, in.channels}),
      operands.floats(out.sub_chunk_states, {in.packing.sub_chunks, in.states, in.channels})});
  return out;
}

Scan::Gradients Scan::backward(const Layout& layout, const at::Tensor& sub_chunk_states, const at::Tensor& d_y,
                               const at::Tensor& d_state_out, const at::Tensor& d_z) const {
  const Operands operands(u);
  const kernels::ScanInputs in = scan_inputs(*this, operands, layout);
  TORCH_CHECK(sub_chunk_states.defined(), "the forward pass kept no states");
  const SlotGradients d_states(operands, layout, state_in, d_state_out, in.states, in.channels);
  const at::Tensor d_u = operands.new_rows(in.channels), d_step = operands.new_rows(in.channels);
  const at::Tensor d_selection = operands.new_rows(in.selection_width());
  const at::Tensor d_parameters = operands.new_floats({in.states + 2, in.channels});
  operands.launch(
      kernels::ScanBackward{in, operands.floats(sub_chunk_states, {in.packing.sub_chunks, in.states, in.channels}),
                            operands.rows(d_y, in.channels), d_states.out_data, operands.rows(d_u, in.channels),
                            operands.rows(d_z, in.channels), operands.rows(d_step, in.channels),
                            operands.rows(d_selection.slice(1, in.rank), int64_t{2} * in.states),
                            d_parameters.data_ptr<float>(), d_states.in_data});
  gemm_into(d_selection.slice(1, 0, in.rank), d_step, dt_weight.t());
  return {.u = d_u,
          .selection = d_selection,
          .dt_weight = sum_over_rows(selection.slice(1, 0, in.rank), d_step),
          .dt_bias = d_parameters[in.states + 1],
          .a = d_parameters.slice(0, 0, in.states),
          .d = d_parameters[in.states],
          .state_in = d_states.in};
}

at::Tensor look_up(const at::Tensor& table, const at::Tensor& tokens) {
  TORCH_CHECK(tokens.device() == table.device(), "the tokens are on another device");
  const at::Tensor bytes = tokens.to(at::kByte).contiguous();
  at::Tensor out = table.new_empty({tokens.numel(), table.size(1)});
  const Operands operands(out);
  operands.launch(kernels::LookUp{tokens.numel(), columns(table), bytes.data_ptr<uint8_t>(),
                                  operands.floats(table, table.sizes()), out.data_ptr<float>()});
  return out;
}

at::Tensor masked_sum(const Layout& layout, const at::Tensor& x, const at::Tensor& mask) {
  const Operands operands(x);
  TORCH_CHECK(mask.numel() == x.size(0) && mask.is_contiguous() && mask.device() == x.device(),
              "the mask is for another batch");
  at::Tensor sums = operands.new_floats({layout.packing().sequences, x.size(1)});
  operands.launch(kernels::MaskedSum{packing_of(layout, x), columns(x), operands.floats(x, x.sizes()),
                                     mask.data_ptr<bool>(), sums.data_ptr<float>()});
  return sums;
}

}  // namespace dnamamba::models
