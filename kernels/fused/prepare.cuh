// The small kernels that run before and between a fused block's passes.
#pragma once

#include "kernels/fused/transposed.cuh"

namespace dnamamba::kernels::cuda {

struct WeightSource {
  const float* data;
  int rows, depth, row_step, depth_step;
  bool pairs_rows = false;  // a lane's two rows of the product are then adjacent
};

// Fills `row_squares` × `depth_squares` of an ArrangedWeight, with zeros past the source's edges.
void arrange(const WeightSource& source, int row_squares, int depth_squares, uint4* to, const Launch& launch);

inline uint4* room_for_weight(int squares, const Launch& launch) {
  return reinterpret_cast<uint4*>(launch.scratch(squares * Op::kFloats));
}

inline ArrangedWeight arranged(const WeightSource& source, const Launch& launch) {
  const auto rows = static_cast<int>(ceil_div(source.rows, kTile)),
             depth = static_cast<int>(ceil_div(source.depth, kTile));
  uint4* to = room_for_weight(rows * depth, launch);
  arrange(source, rows, depth, to, launch);
  return to;
}

// What each leg's last piece makes of the state that enters it, taken two values at a time: map·entering + state.
struct Links {
  int pairs = 0;
  float4* maps = nullptr;    // [legs, pairs], by rows
  float2* states = nullptr;  // [legs, pairs]

  // A thread's own pair of that number, in the link of the leg that lies `legs_on` from its own.
  [[nodiscard]] DNAMAMBA_INLINE int place(int pair, int legs_on = 0) const {
    return (static_cast<int>(blockIdx.x) + legs_on) * pairs + pair * static_cast<int>(blockDim.x) + thread_index();
  }
};

// Replaces each link's state by the one that leaves its leg.
void chain(const Links& links, int legs, const Launch& launch);

}  // namespace dnamamba::kernels::cuda
