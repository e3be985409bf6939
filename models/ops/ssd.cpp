#include "models/ops/ssd.hpp"

#include "models/ops/operands.hpp"

namespace dnamamba::models {
namespace {

using kernels::Rule;

bool goes_in_chunks(const SsdOperator& op, Device device, Precision precision) {
  return device.is_cuda() && op.sizes.has_chunked_kernels(precision, op.mimo.has_value());
}

}  // namespace

Array from_column(const Arrays& arrays, int64_t column) {
  auto array = arrays.begin();
  for (; array + 1 != arrays.end() && column >= array->columns; ++array) column -= array->columns;
  return array->from_column(column);
}

kernels::SsdRows SsdOperator::Call::rows_of(const Arrays& all) const {
  const kernels::SsdSizes& shape = source.sizes;
  const kernels::SsdColumns& first = source.columns;
  const auto rows = [&](const Array& like, int column, int width) {
    const Array part = from_column(all, column).column_range(0, width);
    check(part.stride % kernels::kTile == 0 &&
              reinterpret_cast<uintptr_t>(part.data) % (kernels::kTile * bytes_of(part.type)) == 0,
          "rows of heads must be padded");
    return rows_like(like, part, width);
  };
  const Array values = from_column(arrays, first.v), c_and_b = from_column(arrays, first.k);
  check(c_and_b.type == (shape.rule == Rule::delta ? Type::fp32 : values.type), "the keys have the wrong precision");
  return {rows(c_and_b, first.q, shape.key_width()),
          rows(c_and_b, first.k, shape.key_width()),
          rows(values, first.v, shape.channels()),
          rows(values, first.z, shape.channels()),
          rows(values, first.steps, shape.step_groups() * shape.heads),
          shape.angles > 0 ? rows(values, first.turns, shape.angles) : kernels::Rows()};
}

kernels::SsdInputs SsdOperator::Call::inputs(const Weights& weights) const {
  return {packing_of(layout, arrays[0]),
          from_column(arrays, source.columns.v).precision(),
          source.sizes,
          rows_of(arrays),
          source.parameters(weights),
          incoming(layout, state_in, source.sizes.state_size()),
          aggregates.as<float>(),
          chunk_states.as<float>()};
}

kernels::SsdParameters SsdOperator::parameters(const Weights& weights) const {
  const auto floats = [&](std::optional<WeightId> id, int64_t count) {
    return id ? floats_of(weights[*id].values, count) : nullptr;
  };
  const int64_t heads = sizes.heads;
  return {floats(per_head, kernels::kPerHeadRows * heads), floats(keys, 2 * (1 + heads) * sizes.rank * sizes.states),
          floats(mimo, kernels::kMimoWeights * heads * sizes.rank * sizes.head_size)};
}

SsdOperator::Call SsdOperator::forward(const Context& context, Arrays arrays, Array& state, bool saves) const {
  const Layout& layout = context.layout;
  Arena& arena = context.arena();
  const Array values = from_column(arrays, columns.v);
  Call call{*this, layout, std::move(arrays), state, arena.floats(1, sizes.aggregate_floats(layout.packing()))};
  if (saves && goes_in_chunks(*this, arena.device(), values.precision()))
    call.chunk_states = arena.floats(1, sizes.chunk_state_floats(layout.packing()));
  call.y = arena.array(values.type, values.rows, sizes.channels());
  state = new_slots(arena, layout.slots_out(), sizes.state_size());
  arena.launch(kernels::SsdForward{call.inputs(context.weights), call.y.as_rows(), state.as<float>()});
  return call;
}

int64_t SsdOperator::kept_bytes(Device device, Precision precision) const {
  return goes_in_chunks(*this, device, precision) ? 2 * sizes.state_size() / kernels::kChunkRows : 0;
}

int64_t SsdOperator::backward_bytes(Device device, Precision precision) const {
  const int64_t each_copy = bytes_of(precision) * (2 * sizes.rank * sizes.states + sizes.angles);
  if (goes_in_chunks(*this, device, precision)) return sizes.channels() / kernels::kChunkRows * each_copy;
  // The state before each sub-chunk takes up to three elements a value, and each head has its own keys' gradients.
  const int64_t entries = sizes.rank * sizes.state_size() / kernels::kTile * (sizes.rule == Rule::delta ? 4 : 2);
  return entries * (precision == Precision::fp32 ? 3 : 1) + sizes.heads * each_copy;
}

kernels::SsdSizes padded_ssd_sizes(Rule rule, int64_t heads, int64_t head_size, int64_t states) {
  return {rule,           static_cast<int>(heads),     padded(head_size),
          padded(states), static_cast<int>(head_size), static_cast<int>(states)};
}

kernels::SsdSizes mamba_ssd_sizes(Rule rule, const Config& config) {
  const Settings settings = config.ssm_settings();
  const int64_t channels = config.width * settings.size("expand", 2, 1, kMostExpansion);
  const int64_t head_size = settings.size("headdim", 64, 1, channels);
  settings.require(channels % head_size == 0, "headdim must divide expand times d_model");
  return padded_ssd_sizes(rule, channels / head_size, head_size,
                          settings.size("d_state", 128, 1, kernels::kMostHeadStates));
}

}  // namespace dnamamba::models
