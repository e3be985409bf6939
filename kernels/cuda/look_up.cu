// A warp copies several rows. libtorch's gather starts a block for each, and takes four times as long.
#include "kernels/device/cuda_common.cuh"
#include "kernels/look_up.hpp"

namespace dnamamba::kernels::cuda {
namespace {

constexpr int kWarpRows = 8;
constexpr int kBlockWarps = 8;

__global__ void look_up(LookUp op) {
  const int64_t first = (int64_t{blockIdx.x} * kBlockWarps + threadIdx.y) * kWarpRows;
  const float* __restrict__ from[kWarpRows];
#pragma unroll
  for (int i = 0; i < kWarpRows; ++i) from[i] = op.table + (first + i < op.rows ? op.tokens[first + i] * op.width : 0);
  for (int column = static_cast<int>(threadIdx.x); column < op.width; column += kWarp) {
    float values[kWarpRows];
#pragma unroll
    for (int i = 0; i < kWarpRows; ++i) values[i] = from[i][column];
#pragma unroll
    for (int i = 0; i < kWarpRows; ++i) {
      if (first + i < op.rows) op.out[(first + i) * op.width + column] = values[i];
    }
  }
}

}  // namespace

void run(const LookUp& op, const Launch& launch) {
  start(look_up, blocks_for(op.rows, int64_t{kBlockWarps} * kWarpRows), dim3(kWarp, kBlockWarps), 0, launch, op);
}

}  // namespace dnamamba::kernels::cuda
