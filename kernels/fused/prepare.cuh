// The small kernels that run before and between a fused block's passes.
#pragma once

#include "kernels/fused/transposed.cuh"

namespace dnamamba::kernels::cuda {

struct WeightSource {
  const float* data;
  int rows, size_k, row_step, k_step;
  bool pairs_rows = false;  // a lane's two rows of the product are then adjacent
};

// Fills `row_fragments` × `k_fragments` of an ArrangedWeight, with zeros past the source's edges.
void arrange(const WeightSource& source, int row_fragments, int k_fragments, uint4* to, const Launch& launch);

inline uint4* room_for_weight(int fragments, const Launch& launch) {
  return reinterpret_cast<uint4*>(launch.scratch(fragments * Op::kFloats));
}

inline ArrangedWeight arranged(const WeightSource& source, const Launch& launch) {
  const auto rows = static_cast<int>(ceil_div(source.rows, kTile)),
             size_k = static_cast<int>(ceil_div(source.size_k, kTile));
  uint4* to = room_for_weight(rows * size_k, launch);
  arrange(source, rows, size_k, to, launch);
  return to;
}

// The aggregate of each work range's last segment, two values of the state at a time.
struct Aggregates {
  int pairs = 0;
  float4* maps = nullptr;    // [ranges, pairs], by rows
  float2* states = nullptr;  // [ranges, pairs]

  // A thread's own pair of that number, in its work range's aggregate.
  [[nodiscard]] DNAMAMBA_INLINE int place(int pair) const {
    return static_cast<int>(blockIdx.x) * pairs + pair * static_cast<int>(blockDim.x) + thread_index();
  }
};

// Replaces each aggregate's state by the one that enters its work range.
void find_entries(const Aggregates& aggregates, int ranges, const Launch& launch);

}  // namespace dnamamba::kernels::cuda
