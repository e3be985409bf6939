// The recurrences of kernels/ssd.hpp on arrays.
#pragma once

#include "models/format/config.hpp"
#include "models/ops/context.hpp"

namespace dnamamba::models {

struct SsdOperator {
  kernels::SsdSizes sizes;
  // Counted through a block's arrays of rows as if they stood side by side. The steps end theirs.
  kernels::SsdColumns columns;
  WeightId per_head = 0;  // see kernels::SsdParameters
  std::optional<WeightId> keys, mimo;

  struct Call;
  // Replaces the state [slots, H·P·N] by the outgoing one.
  [[nodiscard]] Call forward(const Context& context, Arrays arrays, Array& state, bool saves) const;

  [[nodiscard]] kernels::SsdParameters parameters(const Weights& weights) const;

  // What its forward pass keeps for each position, beside its inputs.
  [[nodiscard]] int64_t kept_bytes(Device device, Precision precision) const;
  // What its backward pass takes for each position, beside the gradients of its inputs.
  [[nodiscard]] int64_t backward_bytes(Device device, Precision precision) const;
};

// One call of the kernels, with all that it needs again to go backward.
struct SsdOperator::Call {
  SsdOperator source;
  Layout layout;
  Arrays arrays;
  Array state_in, aggregates, chunk_states;
  Array y;  // of v's type

  [[nodiscard]] kernels::SsdInputs inputs(const Weights& weights) const;
  // Of arrays shaped as its own.
  [[nodiscard]] kernels::SsdRows rows_of(const Arrays& all) const;
};

// From that column of arrays that stand side by side, to the end of the one that holds it.
Array from_column(const Arrays& arrays, int64_t column);

kernels::SsdSizes padded_ssd_sizes(kernels::Rule rule, int64_t heads, int64_t head_size, int64_t states);
// From the keys that Mamba-2 and Mamba-3 share.
kernels::SsdSizes mamba_ssd_sizes(kernels::Rule rule, const Config& config);

}  // namespace dnamamba::models
