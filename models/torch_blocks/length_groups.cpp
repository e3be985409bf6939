#include "models/torch_blocks/length_groups.hpp"

#include <ATen/ops/cat.h>

#include <map>

namespace dnamamba::models {

LengthGroups::LengthGroups(const Layout& layout) {
  const auto sequences = layout.sequences();
  std::map<std::tuple<int64_t, int64_t, size_t>, std::vector<size_t>> groups;
  for (size_t i = 0; i < sequences.size(); ++i) {
    groups[{sequences[i].length, sequences[i].state_in, sequences[i].state_in == kernels::kNoState ? 0 : i}].push_back(
        i);
  }
  for (const auto& [key, members] : groups) {
    members_.push_back(members);
    sizes_.push_back(std::get<0>(key) * std::ssize(members));
  }
  // One group needs no index tables, and making them for a million rows would keep a GPU waiting.
  if (groups.size() == 1) return;
  const std::span<const int64_t> first_rows = layout.first_rows();
  std::vector<int64_t> grouped_rows, positions(first_rows.back());
  for (const std::vector<size_t>& members : members_) {
    for (const size_t i : members) {
      for (int64_t row = first_rows[i]; row < first_rows[i + 1]; ++row) {
        positions[row] = std::ssize(grouped_rows);
        grouped_rows.push_back(row);
      }
    }
  }
  grouped_rows_ = as_tensor(layout.arena().upload_indices(grouped_rows)).flatten();
  positions_ = as_tensor(layout.arena().upload_indices(positions)).flatten();
}

Tensors LengthGroups::divided(const at::Tensor& rows) const {
  Tensors groups = (positions_.defined() ? rows.index_select(0, grouped_rows_) : rows).split_with_sizes(sizes_);
  for (size_t i = 0; i < groups.size(); ++i) groups[i] = groups[i].unflatten(0, {std::ssize(members_[i]), -1});
  return groups;
}

at::Tensor LengthGroups::joined(Tensors groups) const {
  for (at::Tensor& group : groups) group = group.flatten(0, 1);
  const at::Tensor rows = at::cat(groups);
  return positions_.defined() ? rows.index_select(0, positions_) : rows;
}

}  // namespace dnamamba::models
