#include "kernels/fused/prepare.cuh"

namespace dnamamba::kernels::cuda {
namespace {

__global__ void arrange_squares(WeightSource source, uint4* to) {
  const RowIndex paired{{{2 * lane_row()}, {2 * lane_row() + 1}}};
  const RowIndex rows = (source.pairs_rows ? paired : row_index()) + static_cast<int>(blockIdx.y) * kTile;
  const Op square(map(
      [&](int row, int k) {
        return row < source.rows && k < source.depth ? source.data[row * source.row_step + k * source.depth_step] : 0;
      },
      rows, column_index() + static_cast<int>(blockIdx.x) * kTile));
  const uint4 words = square.words(0);
  to[(blockIdx.y * gridDim.x + blockIdx.x) * kWarp + lane()] = {words.x, words.z, words.y, words.w};
}

constexpr int kChainThreads = 64;

__global__ void chain_links(Links links, int legs) {
  constexpr int kInFlight = 12;
  const int pair = static_cast<int>(blockIdx.x) * kChainThreads + thread_index();
  float2 state{0, 0};
  for (int first = 0; first < legs; first += kInFlight) {
    float4 maps[kInFlight];
    float2 own[kInFlight];
    Count<kInFlight>{}.each([&](int i) {
      const int place = min(first + i, legs - 1) * links.pairs + pair;
      maps[i] = links.maps[place];
      own[i] = links.states[place];
    });
    Count<kInFlight>{}.each([&](int i) {
      state = {maps[i].x * state.x + maps[i].y * state.y + own[i].x,
               maps[i].z * state.x + maps[i].w * state.y + own[i].y};
      if (first + i < legs) links.states[(first + i) * links.pairs + pair] = state;
    });
  }
}

}  // namespace

void arrange(const WeightSource& source, int row_squares, int depth_squares, uint4* to, const Launch& launch) {
  start(arrange_squares, dim3(depth_squares, row_squares), kWarp, 0, launch, source, to);
}

void chain(const Links& links, int legs, const Launch& launch) {
  start(chain_links, links.pairs / kChainThreads, kChainThreads, 0, launch, links, legs);
}

}  // namespace dnamamba::kernels::cuda
