#include "kernels/fused/prepare.cuh"

namespace dnamamba::kernels::cuda {
namespace {

__global__ void arrange_fragments(WeightSource source, uint4* to) {
  const RowIndex paired{{{2 * lane_row()}, {2 * lane_row() + 1}}};
  const RowIndex rows = (source.pairs_rows ? paired : row_index()) + static_cast<int>(blockIdx.y) * kTile;
  const Op fragment(map(
      [&](int row, int k) {
        return row < source.rows && k < source.size_k ? source.data[row * source.row_step + k * source.k_step] : 0;
      },
      rows, column_index() + static_cast<int>(blockIdx.x) * kTile));
  const uint4 words = fragment.words(0);
  to[(blockIdx.y * gridDim.x + blockIdx.x) * kWarp + lane()] = {words.x, words.z, words.y, words.w};
}

constexpr int kAggregateThreads = 64;

__global__ void scan_aggregates_kernel(Aggregates aggregates, int ranges) {
  constexpr int kInFlight = 12;
  const int pair = static_cast<int>(blockIdx.x) * kAggregateThreads + thread_index();
  float2 state{0, 0};
  for (int first = 0; first < ranges; first += kInFlight) {
    float4 maps[kInFlight];
    float2 own[kInFlight];
    Count<kInFlight>{}.each([&](int i) {
      const int place = min(first + i, ranges - 1) * aggregates.pairs + pair;
      maps[i] = aggregates.maps[place];
      own[i] = aggregates.states[place];
    });
    Count<kInFlight>{}.each([&](int i) {
      state = {maps[i].x * state.x + maps[i].y * state.y + own[i].x,
               maps[i].z * state.x + maps[i].w * state.y + own[i].y};
      if (first + i < ranges) aggregates.states[(first + i) * aggregates.pairs + pair] = state;
    });
  }
}

}  // namespace

void arrange(const WeightSource& source, int row_fragments, int k_fragments, uint4* to, const Launch& launch) {
  start(arrange_fragments, dim3(k_fragments, row_fragments), kWarp, 0, launch, source, to);
}

void scan_aggregates(const Aggregates& aggregates, int ranges, const Launch& launch) {
  start(scan_aggregates_kernel, aggregates.pairs / kAggregateThreads, kAggregateThreads, 0, launch, aggregates, ranges);
}

}  // namespace dnamamba::kernels::cuda
