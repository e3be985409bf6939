#include <utility>

#include "kernels/device/segment_scan.hpp"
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

__global__ void find_range_entries(Aggregates aggregates, int ranges) {
  constexpr int kInFlight = 12;
  const int pair = static_cast<int>(blockIdx.x) * kAggregateThreads + thread_index();
  const auto place = [&](int64_t range) { return range * aggregates.pairs + pair; };
  struct Aggregate {
    float4 map;
    float2 own;
  };
  scan_aggregates<kInFlight>(
      ranges, float2{0, 0},
      [&](int64_t range) { return Aggregate{aggregates.maps[place(range)], aggregates.states[place(range)]}; },
      [](const Aggregate& aggregate, float2& state) {
        state = {aggregate.map.x * state.x + aggregate.map.y * state.y + aggregate.own.x,
                 aggregate.map.z * state.x + aggregate.map.w * state.y + aggregate.own.y};
      },
      [&](int64_t range, float2 state) { aggregates.states[place(range)] = state; });
}

}  // namespace

ArrangedWeight Arranger::add(const WeightSource& source, int least_rows) {
  const dim3 fragments(blocks_for(source.size_k, kTile), blocks_for(std::max(source.rows, least_rows), kTile));
  if (fills_) start(arrange_fragments, fragments, kWarp, 0, launch_, source, next_);
  return std::exchange(next_, next_ + fragments.x * fragments.y * kWarp);
}

void find_entries(const Aggregates& aggregates, int ranges, const Launch& launch) {
  start(find_range_entries, aggregates.pairs / kAggregateThreads, kAggregateThreads, 0, launch, aggregates, ranges);
}

}  // namespace dnamamba::kernels::cuda
