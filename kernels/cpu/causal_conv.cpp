// One task takes a run of tiles, 32 channels at a time.
#include "kernels/causal_conv.hpp"

#include <tbb/parallel_for.h>

#include <vector>

#include "kernels/device/row_buffer.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/causal_conv.cpp"
#include <hwy/foreach_target.h>

#include "kernels/device/simd_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dnamamba::kernels::cpu::HWY_NAMESPACE {
namespace {

using Parameters = std::array<GroupRow, kConvRows>;
using Window = std::array<GroupRow, kTailRows + kConvReach>;  // row i is the tile's position i - 3

void load_window(const ConvInputs& in, const ChannelGroup& group, const Tile& tile, int rows, Window& x) {
  if (tile.position == 0) {
    group.load(in.packing.slot_in(in.tail_in, tile.sequence, in.tail_size()), kTailRows, x.data());
  } else {
    group.load(in.x, tile.row - kTailRows, kTailRows, x.data());
  }
  group.load(in.x, tile.row, rows, &x[kTailRows]);
}

HWY_INLINE Vec convolve(const Parameters& parameters, const Window& x, int t, size_t i) {
  Vec sum = load(parameters[kTaps] + i);
  for (int k = 0; k < kTaps; ++k) sum = hn::MulAdd(load(parameters[k] + i), load(x[t + k] + i), sum);
  return sum;
}

void convolve_tiles(const ConvForward& op, int64_t first_tile, int64_t end_tile) {
  const ConvInputs& in = op.in;
  Parameters parameters;
  Window x;
  std::array<GroupRow, kTile> u;
  for (int64_t index = first_tile; index < end_tile; ++index) {
    const Tile tile = in.packing.tile(index);
    const int rows = tile.rows();
    for (int64_t group_index = 0; group_index < ChannelGroup::count_for(in.channels); ++group_index) {
      const ChannelGroup group(in.precision, in.channels, group_index);
      group.load(in.parameters, kConvRows, parameters.data());
      load_window(in, group, tile, rows, x);
      for (const Rows& all : {in.x, op.u}) group.prefetch(all, tile.row + kTile);
      for (int t = 0; t < rows; ++t) {
        for (size_t i = 0; i < kGroupChannels; i += lanes()) store(silu(convolve(parameters, x, t, i)), u[t] + i);
      }
      group.store(u.data(), rows, op.u, tile.row);
      if (tile.rest <= kTile) {
        group.store(&x[rows], kTailRows, in.packing.slot_out(op.tail_out, tile.sequence, in.tail_size()));
      }
    }
  }
}

void unconvolve_tile(const ConvBackward& op, const ChannelGroup& group, const Tile& tile, Parameters& d_parameters) {
  const ConvInputs& in = op.in;
  const int reach = static_cast<int>(std::min<int64_t>(tile.rest, kConvReach));
  Parameters parameters;
  Window x, d_x;
  std::array<GroupRow, kConvReach> d_u;
  group.load(in.parameters, kConvRows, parameters.data());
  load_window(in, group, tile, reach, x);
  group.load(op.d_u, tile.row, reach, d_u.data());
  if (tile.rest == reach) {
    group.load(in.packing.slot_out(op.d_tail_out, tile.sequence, in.tail_size()), kTailRows, &d_x[reach]);
  }
  for (int t = 0; t < reach; ++t) {
    for (size_t i = 0; i < kGroupChannels; i += lanes()) {
      const Vec d_sum = load(d_u[t] + i) * silu_slope(convolve(parameters, x, t, i));
      for (int k = 0; k < kTaps; ++k) add_product(d_sum, load(parameters[k] + i), d_x[t + k] + i);
      if (t >= kTile) continue;
      for (int k = 0; k < kTaps; ++k) add_product(d_sum, load(x[t + k] + i), d_parameters[k] + i);
      add_product(d_sum, splat(1), d_parameters[kTaps] + i);
    }
  }
  group.store(&d_x[kTailRows], tile.rows(), op.d_x, tile.row);
  if (tile.position == 0) {
    group.store(d_x.data(), kTailRows, in.packing.slot_in(op.d_tail_in, tile.sequence, in.tail_size()));
  }
}

void unconvolve_tiles(const ConvBackward& op, int64_t first_tile, int64_t end_tile, float* d_parameters) {
  for (int64_t group_index = 0; group_index < ChannelGroup::count_for(op.in.channels); ++group_index) {
    const ChannelGroup group(op.in.precision, op.in.channels, group_index);
    Parameters sums;
    for (int64_t index = first_tile; index < end_tile; ++index)
      unconvolve_tile(op, group, op.in.packing.tile(index), sums);
    group.store(sums.data(), kConvRows, d_parameters);
  }
}

}  // namespace
}  // namespace dnamamba::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dnamamba::kernels::cpu {

HWY_EXPORT(convolve_tiles);
HWY_EXPORT(unconvolve_tiles);

constexpr int64_t kTaskTiles = 8;

void run(const ConvForward& op, const Launch& /*launch*/) {
  const int64_t tiles = op.in.packing.tiles;
  tbb::parallel_for(int64_t{0}, tiles, kTaskTiles, [&](int64_t first) {
    HWY_DYNAMIC_DISPATCH(convolve_tiles)(op, first, std::min(tiles, first + kTaskTiles));
  });
}

void run(const ConvBackward& op, const Launch& launch) {
  const int64_t tiles = op.in.packing.tiles;
  const int64_t tasks = ceil_div(tiles, kTaskTiles);
  const int64_t parameters = int64_t{kConvRows} * op.in.channels;
  float* parts = launch.scratch(tasks * parameters);
  tbb::parallel_for(int64_t{0}, tiles, kTaskTiles, [&](int64_t first) {
    HWY_DYNAMIC_DISPATCH(unconvolve_tiles)(op, first, std::min(tiles, first + kTaskTiles),
                                           parts + first / kTaskTiles * parameters);
  });
  sum_rows(parts, tasks, parameters, op.d_parameters);
}

}  // namespace dnamamba::kernels::cpu
#endif
