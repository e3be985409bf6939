// Column sums over ranges of rows. A block takes 32 columns of one range, its warps alternating rows.
#include "kernels/device/cuda_common.cuh"
#include "kernels/device/sum_rows.cuh"
#include "kernels/masked_sum.hpp"

namespace dnamamba::kernels::cuda {
namespace {

constexpr int kRowLanes = 16;

__device__ void sum_range(const float* x, const bool* mask, int64_t begin, int64_t end, int64_t width, float* sums) {
  __shared__ float partial[kRowLanes][kWarp];
  const int64_t column = int64_t{blockIdx.y} * kWarp + threadIdx.x;
  float sum = 0;
  if (column < width) {
#pragma unroll 8
    for (int64_t row = begin + threadIdx.y; row < end; row += kRowLanes) {
      const float value = x[row * width + column];
      sum += mask == nullptr || mask[row] ? value : 0;
    }
  }
  partial[threadIdx.y][threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.y != 0 || column >= width) return;
  for (int lane = 1; lane < kRowLanes; ++lane) sum += partial[lane][threadIdx.x];
  sums[column] = sum;
}

__global__ void sum_all_rows(const float* parts, int64_t rows, int64_t width, float* sums) {
  sum_range(parts, nullptr, 0, rows, width, sums);
}

__global__ void sum_segments(MaskedSum op, float* segment_sums) {
  const int64_t segment = blockIdx.x;
  const SubChunk first = op.packing.sub_chunk(op.packing.segment_first_sub_chunk[segment]);
  const SubChunk last = op.packing.sub_chunk(op.packing.segment_first_sub_chunk[segment + 1] - 1);
  sum_range(op.x, op.mask, first.row, last.row + last.rows(), op.width, segment_sums + segment * op.width);
}

__global__ void sum_sequences(MaskedSum op, const float* segment_sums) {
  const int64_t sequence = blockIdx.x;
  sum_range(segment_sums, nullptr, op.packing.first_segment[sequence], op.packing.first_segment[sequence + 1], op.width,
            op.sums + sequence * op.width);
}

}  // namespace

void sum_rows(const float* parts, int64_t rows, int64_t width, float* sums, const Launch& launch) {
  start(sum_all_rows, dim3(1, blocks_for(width, kWarp)), dim3(kWarp, kRowLanes), 0, launch, parts, rows, width, sums);
}

void run(const MaskedSum& op, const Launch& launch) {
  const bool split = op.packing.segments > op.packing.sequences;
  float* segment_sums = split ? launch.scratch(op.packing.segments * op.width) : op.sums;
  const unsigned column_blocks = blocks_for(op.width, kWarp);
  const dim3 block(kWarp, kRowLanes);
  start(sum_segments, dim3(op.packing.segments, column_blocks), block, 0, launch, op, segment_sums);
  if (split) start(sum_sequences, dim3(op.packing.sequences, column_blocks), block, 0, launch, op, segment_sums);
}

}  // namespace dnamamba::kernels::cuda
