// A packed batch as chunks of equal length, for recurrences written with libtorch's own operations.
// Everything here is differentiable. A state is [slots, ...], or undefined where the layout has no slots.
#pragma once

#include <functional>
#include <vector>

#include "models/gradient.hpp"
#include "models/layout.hpp"

namespace dnamamba::models {

inline constexpr int64_t kChunkRows = 32;

// Chunks come in rounds: every sequence's first chunk, then every second one, and so on, with the longest
// sequences first in each. So the sequences of a round are the first ones of the round before.
class Chunks {
 public:
  Chunks(const Layout& layout, at::Device device);

  // [rows, ...] to [chunks, length, ...], with zeros after the end of a sequence, and back.
  [[nodiscard]] at::Tensor gather(const at::Tensor& rows) const;
  [[nodiscard]] at::Tensor scatter(const at::Tensor& chunks) const;

  // Given the states before one round's chunks and those chunks of each operand, returns the states after.
  using Advance = std::function<at::Tensor(const at::Tensor& states, const Tensors& operands)>;

  // Returns the state before each chunk, and replaces `state` by the outgoing one. `zero` is one empty state.
  [[nodiscard]] at::Tensor carry(const at::Tensor& zero, at::Tensor& state, const Tensors& operands,
                                 const Advance& advance) const;

 private:
  int64_t length_ = 0;
  std::vector<int64_t> round_sizes_;
  at::Tensor source_rows_, places_, slots_in_, outgoing_;
};

// Each row's predecessor in its sequence. The state is a sequence's last row.
at::Tensor previous_rows(const at::Tensor& rows, const Layout& layout, at::Tensor& state);

}  // namespace dnamamba::models
