#include "models/chunks.hpp"

#include <ATen/ops/cat.h>

#include <algorithm>
#include <numeric>

namespace dnamamba::models {
namespace {

// Index 0 of the result is zeros, so an index of -1, such as kNoState, selects zeros once 1 is added.
at::Tensor after_zeros(const at::Tensor& zero, const at::Tensor& rows) {
  return rows.defined() ? at::cat({zero.unsqueeze(0), rows}) : zero.unsqueeze(0);
}

at::Tensor zero_row(const at::Tensor& rows) { return rows.new_zeros(rows.sizes().slice(1)); }

at::Tensor select_if_any(const at::Tensor& rows, const at::Tensor& indices) {
  return indices.numel() == 0 ? at::Tensor() : rows.index_select(0, indices);
}

}  // namespace

Chunks::Chunks(const Layout& layout, at::Device device) {
  const auto sequences = layout.sequences();
  const std::vector<int64_t> first_rows = layout.first_rows();
  std::vector<int64_t> order(sequences.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](int64_t left, int64_t right) { return sequences[left].length > sequences[right].length; });
  const int64_t longest = sequences[order[0]].length;
  length_ = std::min(kChunkRows, longest);

  std::vector<int64_t> source_rows, places(layout.packing().rows);
  for (int64_t start = 0; start < longest; start += length_) {
    int64_t& round_size = round_sizes_.emplace_back(0);
    for (; round_size < std::ssize(order) && sequences[order[round_size]].length > start; ++round_size) {
      const int64_t sequence = order[round_size];
      for (int64_t position = start; position < start + length_; ++position) {
        const bool inside = position < sequences[sequence].length;
        if (inside) places[first_rows[sequence] + position] = std::ssize(source_rows);
        source_rows.push_back(inside ? 1 + first_rows[sequence] + position : 0);
      }
    }
  }
  std::vector<int64_t> slots_in, outgoing(layout.slots_out());
  for (const int64_t sequence : order) {
    if (sequences[sequence].state_out != kernels::kNoState)
      outgoing[sequences[sequence].state_out] = std::ssize(slots_in);
    slots_in.push_back(1 + sequences[sequence].state_in);
  }
  source_rows_ = indices_on(device, source_rows);
  places_ = indices_on(device, places);
  slots_in_ = indices_on(device, slots_in);
  outgoing_ = indices_on(device, outgoing);
}

at::Tensor Chunks::gather(const at::Tensor& rows) const {
  return after_zeros(zero_row(rows), rows).index_select(0, source_rows_).unflatten(0, {-1, length_});
}

at::Tensor Chunks::scatter(const at::Tensor& chunks) const { return chunks.flatten(0, 1).index_select(0, places_); }

at::Tensor Chunks::carry(const at::Tensor& zero, at::Tensor& state, const Tensors& operands,
                         const Advance& advance) const {
  std::vector<Tensors> rounds(round_sizes_.size());
  for (const at::Tensor& operand : operands) {
    const Tensors parts = operand.split_with_sizes(round_sizes_);
    for (size_t round = 0; round < rounds.size(); ++round) rounds[round].push_back(parts[round]);
  }
  at::Tensor current = after_zeros(zero, state).index_select(0, slots_in_);
  Tensors entries, ended;
  for (size_t round = 0; round < rounds.size(); ++round) {
    if (round_sizes_[round] < current.size(0)) {
      ended.push_back(current.slice(0, round_sizes_[round]));
      current = current.slice(0, 0, round_sizes_[round]);
    }
    entries.push_back(current);
    current = advance(current, rounds[round]);
  }
  ended.push_back(current);
  std::reverse(ended.begin(), ended.end());
  state = select_if_any(at::cat(ended), outgoing_);
  return at::cat(entries);
}

at::Tensor previous_rows(const at::Tensor& rows, const Layout& layout, at::Tensor& state) {
  const at::Tensor before = after_zeros(zero_row(rows), state);
  std::vector<int64_t> previous(rows.size(0)), last_rows(layout.slots_out());
  std::iota(previous.begin(), previous.end(), before.size(0) - 1);
  int64_t row = 0;
  for (const kernels::Sequence& sequence : layout.sequences()) {
    previous[row] = 1 + sequence.state_in;
    row += sequence.length;
    if (sequence.state_out != kernels::kNoState) last_rows[sequence.state_out] = row - 1;
  }
  state = select_if_any(rows, indices_on(rows.device(), last_rows));
  return at::cat({before, rows}).index_select(0, indices_on(rows.device(), previous));
}

}  // namespace dnamamba::models
