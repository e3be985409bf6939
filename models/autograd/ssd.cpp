#include "models/autograd/ssd.hpp"

#include "models/autograd/index_map.hpp"
#include "models/ops/slots.hpp"

namespace dnamamba::models {
namespace {

using kernels::Rule;

// From that column to the end of its array.
at::Tensor from_column(const Tensors& arrays, int64_t column) {
  for (const at::Tensor& array : arrays) {
    if (column < array.size(1)) return array.slice(1, column);
    column -= array.size(1);
  }
  TORCH_CHECK(false, "the heads' columns lie outside their rows");
}

bool uses_chunked_backward(const kernels::SsdSizes& sizes, at::Device device, at::ScalarType precision) {
  return device.is_cuda() && precision == at::kBFloat16 && sizes.has_chunked_backward();
}

// One call of the kernels, with all that it needs again to go backward.
struct SsdCall {
  SsdOperator heads;
  Tensors arrays;
  Layout layout;
  at::Tensor state_in, aggregates, chunk_states;

  [[nodiscard]] Operands operands() const { return Operands(from_column(arrays, heads.columns.v)); }

  [[nodiscard]] kernels::SsdRows rows_of(const Tensors& all) const {
    const kernels::SsdSizes& sizes = heads.sizes;
    const auto rows = [&](const Operands& like, int column, int width) {
      const at::Tensor part = from_column(all, column).narrow(1, 0, width);
      TORCH_CHECK(part.stride(0) % kernels::kTile == 0 && part.storage_offset() % kernels::kTile == 0,
                  "rows of heads must be padded");
      return like.rows(part, width);
    };
    const Operands values = operands(), keys(from_column(arrays, heads.columns.k));
    TORCH_CHECK(keys.precision() == (sizes.rule == Rule::delta ? kernels::Precision::fp32 : values.precision()),
                "the keys have the wrong precision");
    const kernels::SsdColumns& first = heads.columns;
    return {rows(keys, first.q, sizes.key_width()),
            rows(keys, first.k, sizes.key_width()),
            rows(values, first.v, sizes.channels()),
            rows(values, first.z, sizes.channels()),
            rows(values, first.steps, sizes.step_groups() * sizes.heads),
            sizes.angles > 0 ? rows(values, first.turns, sizes.angles) : kernels::Rows()};
  }

  [[nodiscard]] kernels::SsdParameters parameters_of(const SsdOperator& values) const {
    const kernels::SsdSizes& sizes = heads.sizes;
    const Operands like = operands();
    return {like.floats(values.per_head, {kernels::kPerHeadRows, sizes.heads}),
            like.floats(values.keys, {2, 1 + sizes.heads, sizes.rank, sizes.states}),
            like.floats(values.mimo, {kernels::kMimoWeights, sizes.heads, sizes.rank, sizes.head_size})};
  }

  [[nodiscard]] kernels::SsdInputs inputs() const {
    const Operands like = operands();
    return {packing_of(layout, arrays[0]),
            like.precision(),
            heads.sizes,
            rows_of(arrays),
            parameters_of(heads),
            incoming(like, layout, state_in, heads.sizes.channels(), heads.sizes.states),
            aggregates.data_ptr<float>(),
            like.floats(chunk_states, {heads.sizes.chunk_state_floats(layout.packing())})};
  }

  Tensors forward(bool needs_gradient) {
    const Operands like = operands();
    const int channels = heads.sizes.channels(), states = heads.sizes.states;
    aggregates = like.new_floats({heads.sizes.aggregate_floats(layout.packing())});
    if (needs_gradient && uses_chunked_backward(heads.sizes, arrays[0].device(), arrays[0].scalar_type()))
      chunk_states = like.new_floats({heads.sizes.chunk_state_floats(layout.packing())});
    const at::Tensor y = like.new_rows(channels), state_out = new_slots(like, layout.slots_out(), channels, states);
    like.launch(kernels::SsdForward{inputs(), like.rows(y, channels),
                                    like.floats(state_out, {layout.slots_out(), channels, states})});
    return {y, state_out};
  }

  Tensors operator()(const Tensors& d_outputs) const {
    const Operands like = operands();
    const int channels = heads.sizes.channels();
    const auto empty_like = [](const at::Tensor& x) { return x.defined() ? x.new_empty(x.sizes()) : at::Tensor(); };
    const at::Tensor d_y = d_outputs[0].defined() ? d_outputs[0].contiguous() : like.new_rows(channels).zero_();
    const SlotGradients d_states(like, layout, state_in, d_outputs[1], channels, heads.sizes.states);
    const SsdOperator d{
        .per_head = empty_like(heads.per_head), .keys = empty_like(heads.keys), .mimo = empty_like(heads.mimo)};
    Tensors gradients;
    for (const at::Tensor& array : arrays) gradients.push_back(empty_like(array));
    from_column(gradients, heads.columns.steps).zero_();
    like.launch(kernels::SsdBackward{inputs(), like.rows(d_y, channels), d_states.out_data, rows_of(gradients),
                                     parameters_of(d), d_states.in_data});
    gradients.insert(gradients.end(), {d.per_head, d.keys, d.mimo, d_states.in});
    return gradients;
  }
};

}  // namespace

at::Tensor SsdOperator::run(const Tensors& arrays, const Layout& layout, at::Tensor& state) const {
  Tensors inputs = arrays;
  inputs.insert(inputs.end(), {per_head, keys, mimo, state});
  const Tensors outputs = differentiate(inputs, [&](bool needs_gradient) {
    SsdCall call{*this, arrays, layout, state};
    return Pass{call.forward(needs_gradient), call};
  });
  state = outputs[1];
  return outputs[0];
}

int64_t SsdOperator::kept_bytes(const kernels::SsdSizes& sizes, at::Device device, at::ScalarType precision) {
  return uses_chunked_backward(sizes, device, precision) ? 2 * sizes.state_size() / kernels::kChunkRows : 0;
}

int64_t SsdOperator::backward_bytes(const kernels::SsdSizes& sizes, at::ScalarType precision) {
  const auto element = static_cast<int64_t>(at::elementSize(precision));
  // The state before each chunk takes up to three elements a value, and each head has its own keys' gradients.
  const int64_t entries = sizes.rank * sizes.state_size() / kernels::kTile * (sizes.rule == Rule::delta ? 4 : 2);
  return entries * (precision == at::kFloat ? 3 : 1) +
         element * sizes.heads * (2 * sizes.rank * sizes.states + sizes.angles);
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
