#include "kernels/projections/weight_ring.cuh"

namespace dnamamba::kernels::cuda {
namespace {

// Tensor cores give a lane the indices 2c and 2c + 1 of every eight. This is what such an index stands for.
DNAMAMBA_INLINE int index_at(int place, int run) {
  const int own = place / kCore * 2 + place % 2;
  return own / run * 4 * run + place % kCore / 2 * run + own % run;
}

// A block takes four columns of one step.
__global__ void tile_weight(const float* weight, WeightAxis columns, WeightAxis k, int together, RingSlot* to) {
  const int row = static_cast<int>(blockIdx.x * blockDim.y + threadIdx.y), place = 2 * static_cast<int>(threadIdx.x);
  const int k_step = static_cast<int>(blockIdx.y), column_step = static_cast<int>(blockIdx.z);
  const int column = column_step * kStep + index_at(row, columns.run), first = k_step * kStep + index_at(place, k.run);
  const auto value = [&](int i) {
    return column < columns.size && i < k.size ? weight[int64_t{column} * columns.stride + int64_t{i} * k.stride] : 0;
  };
  constexpr int kDepth = kSlotFragments * kTile;
  const int step = (column_step / together * steps_in(k.size) + k_step) * together + column_step % together;
  *reinterpret_cast<uint32_t*>(to[step * kStepSlots + place / kDepth].at(row, place % kDepth)) =
      bf16_pair(value(first), value(first + 1));
}

}  // namespace

TiledWeight tiled(const float* weight, WeightAxis columns, WeightAxis k, int together, bool strips,
                  const Launch& launch) {
  constexpr int kBlockColumns = 4;
  const int steps = steps_in(columns.size) * steps_in(k.size), count = strips ? steps_in(columns.size) / together : 1;
  auto* to = reinterpret_cast<RingSlot*>(launch.scratch(steps * int64_t{kStepBytes / sizeof(float)}));
  start(tile_weight, dim3(kStep / kBlockColumns, steps_in(k.size), steps_in(columns.size)),
        dim3(kStep / 2, kBlockColumns), 0, launch, weight, columns, k, together, to);
  return {to, count, steps / count};
}

}  // namespace dnamamba::kernels::cuda
