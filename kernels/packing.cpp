#include "kernels/packing.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace dnamamba::kernels {

SplitRule gpu_split_rule(int64_t rows, ScanLoad load, int multiprocessors) {
  constexpr int64_t kBlockChannels = 128;
  // A split sequence is scanned twice, which pays only if it would outlast a multiprocessor's fair share.
  const int64_t share = ceil_div(rows * ceil_div(load.channels, kBlockChannels), multiprocessors);
  const int64_t sub_chunks = kSubChunks * ceil_div(share, load.segments * kChunkRows);
  return {std::max(share, 4 * sub_chunks * kSubChunkRows), sub_chunks};
}

PackingPlan::PackingPlan(std::span<const Sequence> sequences, SplitRule rule) {
  std::vector<int64_t> first_row{0}, first_sub_chunk{0}, first_segment{0};
  std::vector<int64_t> state_in, state_out, segment_first_sub_chunk, sub_chunk_sequence;
  for (const Sequence& sequence : sequences) {
    if (sequence.length <= 0) throw std::invalid_argument("a packed sequence must not be empty");
    const int64_t sub_chunks = ceil_div(sequence.length, kSubChunkRows);
    const int64_t step = sequence.length > rule.longest_whole ? rule.segment_sub_chunks : sub_chunks;
    for (int64_t sub_chunk = 0; sub_chunk < sub_chunks; sub_chunk += step)
      segment_first_sub_chunk.push_back(counts_.sub_chunks + sub_chunk);
    sub_chunk_sequence.insert(sub_chunk_sequence.end(), sub_chunks, counts_.sequences++);
    first_row.push_back(counts_.rows += sequence.length);
    first_sub_chunk.push_back(counts_.sub_chunks += sub_chunks);
    first_segment.push_back(counts_.segments = std::ssize(segment_first_sub_chunk));
    state_in.push_back(sequence.state_in);
    state_out.push_back(sequence.state_out);
  }
  segment_first_sub_chunk.push_back(counts_.sub_chunks);
  for (const auto* array : {&first_row, &first_sub_chunk, &first_segment, &state_in, &state_out,
                            &segment_first_sub_chunk, &sub_chunk_sequence}) {
    table_.insert(table_.end(), array->begin(), array->end());
  }
}

Packing PackingPlan::view(const int64_t* table_copy) const {
  const auto take = [&](int64_t count) { return std::exchange(table_copy, table_copy + count); };
  Packing packing = counts_;
  packing.first_row = take(packing.sequences + 1);
  packing.first_sub_chunk = take(packing.sequences + 1);
  packing.first_segment = take(packing.sequences + 1);
  packing.state_in = take(packing.sequences);
  packing.state_out = take(packing.sequences);
  packing.segment_first_sub_chunk = take(packing.segments + 1);
  packing.sub_chunk_sequence = take(packing.sub_chunks);
  return packing;
}

}  // namespace dnamamba::kernels
