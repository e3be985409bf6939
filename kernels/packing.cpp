#include "kernels/packing.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace dnamamba::kernels {

SplitRule gpu_split_rule(int64_t rows, ScanLoad load, int multiprocessors) {
  constexpr int64_t kBlockChannels = 128;
  // A split sequence is scanned twice, which pays only if it would outlast a multiprocessor's fair share.
  const int64_t share = ceil_div(rows * ceil_div(load.channels, kBlockChannels), multiprocessors);
  const int64_t tiles = kSlabTiles * ceil_div(share, load.segments * kSlabRows);
  return {std::max(share, 4 * tiles * kTile), tiles};
}

PackingPlan::PackingPlan(std::span<const Sequence> sequences, SplitRule rule) {
  std::vector<int64_t> first_row{0}, first_tile{0}, first_segment{0};
  std::vector<int64_t> state_in, state_out, segment_first_tile, tile_sequence;
  for (const Sequence& sequence : sequences) {
    if (sequence.length <= 0) throw std::invalid_argument("a packed sequence must not be empty");
    const int64_t tiles = ceil_div(sequence.length, kTile);
    const int64_t step = sequence.length > rule.longest_whole ? rule.segment_tiles : tiles;
    for (int64_t tile = 0; tile < tiles; tile += step) segment_first_tile.push_back(counts_.tiles + tile);
    tile_sequence.insert(tile_sequence.end(), tiles, counts_.sequences++);
    first_row.push_back(counts_.rows += sequence.length);
    first_tile.push_back(counts_.tiles += tiles);
    first_segment.push_back(counts_.segments = std::ssize(segment_first_tile));
    state_in.push_back(sequence.state_in);
    state_out.push_back(sequence.state_out);
  }
  segment_first_tile.push_back(counts_.tiles);
  for (const auto* array :
       {&first_row, &first_tile, &first_segment, &state_in, &state_out, &segment_first_tile, &tile_sequence}) {
    table_.insert(table_.end(), array->begin(), array->end());
  }
}

Packing PackingPlan::view(const int64_t* table_copy) const {
  const auto take = [&](int64_t count) { return std::exchange(table_copy, table_copy + count); };
  Packing packing = counts_;
  packing.first_row = take(packing.sequences + 1);
  packing.first_tile = take(packing.sequences + 1);
  packing.first_segment = take(packing.sequences + 1);
  packing.state_in = take(packing.sequences);
  packing.state_out = take(packing.sequences);
  packing.segment_first_tile = take(packing.segments + 1);
  packing.tile_sequence = take(packing.tiles);
  return packing;
}

}  // namespace dnamamba::kernels
