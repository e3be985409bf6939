#include "models/ops/operations.hpp"

#include "models/ops/operands.hpp"

namespace dnamamba::models {
namespace {

int width_of(const Array& matrix) { return static_cast<int>(matrix.columns); }

Normed normalise_into(Arena& arena, const Array& values, const Array& x, float epsilon) {
  const Array scale = arena.floats(x.rows, 1);
  arena.launch(kernels::NormForward{x.precision(), values.precision(), x.rows, width_of(x), epsilon,
                                    dense_like(x, x, x.columns), values.data, scale.as<float>()});
  return {values, scale, x.type};
}

template <class Byte>
const Byte* byte_for_each_row(const Array& bytes, const Array& rows) {
  check(bytes.type == Type::uint8 && bytes.is_dense() && bytes.size() == rows.rows && bytes.device == rows.device,
        "tokens or a mask are for another batch");
  return bytes.as<Byte>();
}

}  // namespace

Normed normalise(Arena& arena, const Array& x, Precision precision, float epsilon) {
  check(x.type == Type::fp32 || x.type == type_of(precision), "a norm does not add precision");
  return normalise_into(arena, arena.array(type_of(precision), x.rows, x.columns), x, epsilon);
}

Normed normalise_in_place(Arena& arena, const Array& x) { return normalise_into(arena, x, x, kernels::kNormEpsilon); }

kernels::ConvInputs Conv::inputs(const Layout& layout) const {
  return {packing_of(layout, x),
          x.precision(),
          width_of(x),
          rows_like(x, x, x.columns),
          floats_of(parameters, kernels::kConvRows * x.columns),
          incoming(layout, conv_state_in, kernels::kConvStateRows * x.columns)};
}

Array Conv::forward(const Layout& layout, const Array& u) const {
  const kernels::ConvInputs in = inputs(layout);
  Array conv_state_out = new_slots(layout.arena(), layout.slots_out(), in.conv_state_size());
  layout.arena().launch(kernels::ConvForward{in, rows_like(x, u, x.columns), conv_state_out.as<float>()});
  return conv_state_out;
}

kernels::ScanInputs Scan::inputs(const Layout& layout) const {
  const int64_t channels = u.columns, states = a.rows, rank = dt_weight.rows;
  check(states <= kernels::kMaxScanStates && rank <= kernels::kMaxScanRank, "too many states, or too high a rank");
  return {packing_of(layout, u),
          u.precision(),
          width_of(u),
          static_cast<int>(states),
          static_cast<int>(rank),
          rows_like(u, u, channels),
          rows_like(u, z, channels),
          rows_like(u, selection, rank + 2 * states),
          floats_of(dt_weight, rank * channels),
          floats_of(dt_bias, channels),
          floats_of(a, states * channels),
          floats_of(d, channels)};
}

Scan::Outputs Scan::forward(const Layout& layout, const Array& y, bool keep_sub_chunk_states) const {
  const kernels::ScanInputs in = inputs(layout);
  Arena& arena = layout.arena();
  Outputs out{new_slots(arena, layout.slots_out(), in.state_size()),
              new_slots(arena, keep_sub_chunk_states ? in.packing.sub_chunks : 0, in.state_size())};
  arena.launch(kernels::ScanForward{in, incoming(layout, state_in, in.state_size()), rows_like(u, y, u.columns),
                                    out.state_out.as<float>(), out.sub_chunk_states.as<float>()});
  return out;
}

Array look_up(Arena& arena, const Array& table, const Array& tokens) {
  Array out = arena.floats(tokens.size(), table.columns);
  arena.launch(kernels::LookUp{out.rows, width_of(table), byte_for_each_row<uint8_t>(tokens, out),
                               floats_of(table, table.size()), out.as<float>()});
  return out;
}

Array masked_sum(const Layout& layout, const Array& x, const Array& mask) {
  Array sums = layout.arena().floats(layout.packing().sequences, x.columns);
  layout.arena().launch(kernels::MaskedSum{packing_of(layout, x), width_of(x), floats_of(x, x.size()),
                                           byte_for_each_row<bool>(mask, x), sums.as<float>()});
  return sums;
}

Array masked_rows(Arena& arena, const Array& x, const Array& mask) {
  Array out = arena.floats(x.rows, x.columns);
  arena.launch(kernels::WeighRows{x.rows, 1, width_of(x), floats_of(x, x.size()), nullptr,
                                  byte_for_each_row<bool>(mask, x), out.as<float>()});
  return out;
}

Array log_softmax(Arena& arena, const Array& logits, int first, int count, kernels::Picked picked,
                  const Array& targets) {
  check(logits.type == Type::fp32 && first + count <= logits.columns, "a softmax lies outside its logits");
  kernels::LogSoftmax op{
      logits.rows, first, count, picked, logits.as_rows(), byte_for_each_row<uint8_t>(targets, logits)};
  Array out = arena.floats(logits.rows, op.columns());
  op.out = out.as<float>();
  arena.launch(op);
  return out;
}

void copy_rows(Arena& arena, const Array& from, const Array& to, bool adds) {
  check(from.type == Type::fp32 && to.type == Type::fp32 && from.columns == to.columns &&
            (from.rows == 1 || from.rows == to.rows),
        "a copy's two sides differ");
  arena.launch(
      kernels::CopyRows{to.rows, width_of(to), {from.data, from.rows == 1 ? 0 : from.stride}, to.as_rows(), adds});
}

Array stacked(Arena& arena, const Arrays& parts) {
  if (parts.size() == 1) return parts[0];
  int64_t rows = 0;
  for (const Array& part : parts) rows += part.rows;
  Array all = arena.floats(rows, parts.at(0).columns);
  rows = 0;
  for (const Array& part : parts) {
    arena.copy(part, all.row_range(rows, part.rows));
    rows += part.rows;
  }
  return all;
}

Array side_by_side(Arena& arena, const Array& left, const Array& right) {
  Array both = arena.floats(left.rows, left.columns + right.columns);
  copy_rows(arena, left, both.column_range(0, left.columns));
  copy_rows(arena, right, both.from_column(left.columns));
  return both;
}

void mirror_rows(const Layout& layout, const Array& from, const Array& to, Mirroring how) {
  check(from.type == Type::fp32, "only fp32 is mirrored");
  layout.arena().launch(kernels::MirrorRows{packing_of(layout, from), width_of(from), from.as_rows(),
                                            rows_like(from, to, from.columns), how.reverses_columns, how.adds,
                                            how.factor});
}

Array mirrored(const Layout& layout, const Array& x, bool reverses_columns) {
  Array out = layout.arena().floats(x.rows, x.columns);
  mirror_rows(layout, x, out, {.reverses_columns = reverses_columns});
  return out;
}

}  // namespace dnamamba::models
