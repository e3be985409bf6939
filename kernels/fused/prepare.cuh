// The small kernels that run before and between a fused block's passes.
#pragma once

#include "kernels/fused/transposed.cuh"
#include "kernels/fused_block.hpp"

namespace dnamamba::kernels::cuda {

struct WeightSource {
  const float* data;
  int rows, size_k, row_step, k_step;
  bool pairs_rows = false;  // a lane's two rows of the GEMM's result are then adjacent
};

// Deals out a block's memory for arranged weights, and fills it unless an earlier call did.
class Arranger {
 public:
  Arranger(const FusedProjections& op, const Launch& launch)
      : next_(static_cast<uint4*>(op.arranged)), fills_(!op.is_arranged), launch_(launch) {}

  // Appends a weight, padded with zeros past the source's edges and up to `least_rows`.
  ArrangedWeight add(const WeightSource& source, int least_rows = 0);

 private:
  uint4* next_;
  bool fills_;
  const Launch& launch_;
};

// The aggregate of each work range's last segment, two values of the state at a time.
struct Aggregates {
  int pairs = 0;
  float4* maps = nullptr;    // [ranges, pairs]: 2 × 2 matrices, row-major
  float2* states = nullptr;  // [ranges, pairs]

  // A thread's own pair of that number, in its work range's aggregate.
  [[nodiscard]] DNAMAMBA_INLINE int place(int pair) const {
    return static_cast<int>(blockIdx.x) * pairs + pair * static_cast<int>(blockDim.x) + thread_index();
  }
};

// Replaces each aggregate's state by the one that enters its work range.
void find_entries(const Aggregates& aggregates, int ranges, const Launch& launch);

}  // namespace dnamamba::kernels::cuda
