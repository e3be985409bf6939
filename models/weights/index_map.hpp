// Kernels take sizes in multiples of 16 and in an order of their own. Blocks meet that by rearranging their
// weights, which are small, so that activations come out ready. Padding is zeros, and changes no result.
#pragma once

#include <cstdint>
#include <vector>

namespace dnamamba::models {

int padded(int64_t count);

// For each place along an axis, the weight's index that goes there.
class IndexMap {
 public:
  static constexpr int64_t kZero = -1;

  // So many groups of that size, such as heads, in order and each padded to a multiple of 16.
  static IndexMap padded_groups(int64_t groups, int64_t size);

  // `count` indices `step` apart, then zeros up to a multiple of 16.
  IndexMap& add(int64_t first, int64_t count, int64_t step = 1);
  // That many copies of `group`, each `stride` further on.
  IndexMap& add(int64_t first, int64_t copies, int64_t stride, const IndexMap& group);
  IndexMap& add_unpadded(int64_t first, int64_t count, int64_t step = 1);
  IndexMap& pad_to(int64_t size);

  [[nodiscard]] int size() const { return static_cast<int>(indices_.size()); }
  [[nodiscard]] const std::vector<int64_t>& indices() const { return indices_; }

 private:
  std::vector<int64_t> indices_;
};

}  // namespace dnamamba::models
