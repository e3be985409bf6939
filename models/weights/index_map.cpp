#include "models/weights/index_map.hpp"

#include "kernels/packing.hpp"

namespace dnamamba::models {

int padded(int64_t count) { return static_cast<int>(kernels::padded_to_tiles(count)); }

IndexMap IndexMap::padded_groups(int64_t groups, int64_t size) {
  return IndexMap().add(0, groups, size, IndexMap().add(0, size));
}

IndexMap& IndexMap::add(int64_t first, int64_t count, int64_t step) {
  add_unpadded(first, count, step);
  return pad_to(padded(size()));
}

IndexMap& IndexMap::add(int64_t first, int64_t copies, int64_t stride, const IndexMap& group) {
  for (int64_t copy = 0; copy < copies; ++copy) {
    for (const int64_t index : group.indices_)
      indices_.push_back(index == kZero ? kZero : first + copy * stride + index);
  }
  return *this;
}

IndexMap& IndexMap::add_unpadded(int64_t first, int64_t count, int64_t step) {
  for (int64_t i = 0; i < count; ++i) indices_.push_back(first + i * step);
  return *this;
}

IndexMap& IndexMap::pad_to(int64_t size) {
  indices_.resize(size, kZero);
  return *this;
}

}  // namespace dnamamba::models
