// libtorch's attention and FFT take no offsets, so a batch's sequences go to them in groups that share a length.
#pragma once

#include "models/autograd/tensors.hpp"
#include "models/ops/layout.hpp"

namespace dnamamba::models {

class LengthGroups {
 public:
  // A sequence that resumes has a group to itself.
  explicit LengthGroups(const Layout& layout);

  // The sequences of a group, by their place in the layout.
  [[nodiscard]] const std::vector<size_t>& members(size_t group) const { return members_[group]; }

  // From [rows, columns] to [sequences, length, columns] for each group, and back.
  [[nodiscard]] Tensors divided(const at::Tensor& rows) const;
  [[nodiscard]] at::Tensor joined(Tensors groups) const;

 private:
  std::vector<std::vector<size_t>> members_;
  std::vector<int64_t> sizes_;
  at::Tensor grouped_rows_, positions_;  // undefined for one group, which is in order as it is
};

}  // namespace dnamamba::models
