#include "models/autograd/index_map.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/zeros_like.h>

#include <algorithm>

#include "models/ops/layout.hpp"

namespace dnamamba::models {

int padded(int64_t count) { return static_cast<int>(kernels::padded_to_tiles(count)); }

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

Rearrangement::Rearrangement(const IndexMap& places, int64_t extent, at::Device device) {
  std::vector<int64_t> indices = places.indices();
  if (indices == IndexMap().add_unpadded(0, extent).indices()) return;
  pads_ = std::ranges::count(indices, IndexMap::kZero) > 0;
  std::ranges::replace(indices, IndexMap::kZero, extent);
  indices_ = indices_on(device, indices);
}

at::Tensor Rearrangement::operator()(const at::Tensor& weight, int64_t axis) const {
  if (!indices_.defined()) return weight;
  return (pads_ ? at::cat({weight, at::zeros_like(weight.narrow(axis, 0, 1))}, axis) : weight)
      .index_select(axis, indices_);
}

}  // namespace dnamamba::models
