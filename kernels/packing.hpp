// Sequences of unequal length laid end to end, and how kernels divide them.
//
// A sub-chunk is up to 16 consecutive positions of one sequence, counted from its start. A segment is a run of
// one sequence's sub-chunks that a GPU block scans: the whole sequence, unless it is too long for its batch.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "kernels/types.hpp"

namespace dnamamba::kernels {

// The side of the square tiles that tensor cores multiply.
inline constexpr int kTile = 16;
inline constexpr int kSubChunkRows = kTile;
// A chunk is that many sub-chunks, which some GPU kernels take at once.
inline constexpr int kSubChunks = 4, kChunkRows = kSubChunks * kSubChunkRows;
inline constexpr int64_t kNoState = -1;

// A sequence takes memory by whole sub-chunks, and sizes are padded to them.
constexpr int64_t padded_to_tiles(int64_t count) { return ceil_div(count, kTile) * kTile; }

struct Sequence {
  int64_t length = 0;
  int64_t state_in = kNoState;   // the slot that it starts from; zeros without one
  int64_t state_out = kNoState;  // the slot that keeps its final state, if it goes on
};

struct SubChunk {
  int64_t sequence;
  int64_t row;       // in the batch
  int64_t position;  // in the sequence
  int64_t rest;      // positions from here to the end of the sequence

  [[nodiscard]] DNAMAMBA_SHARED int rows() const {
    return rest < kSubChunkRows ? static_cast<int>(rest) : kSubChunkRows;
  }
};

// A view of a PackingPlan's table, on whichever device holds it.
struct Packing {
  int64_t rows = 0, sequences = 0, sub_chunks = 0, segments = 0;
  const int64_t* first_row = nullptr;                // [sequences + 1]
  const int64_t* first_sub_chunk = nullptr;          // [sequences + 1]
  const int64_t* first_segment = nullptr;            // [sequences + 1]
  const int64_t* state_in = nullptr;                 // [sequences]
  const int64_t* state_out = nullptr;                // [sequences]
  const int64_t* segment_first_sub_chunk = nullptr;  // [segments + 1]
  const int64_t* sub_chunk_sequence = nullptr;       // [sub_chunks]

  [[nodiscard]] DNAMAMBA_SHARED SubChunk sub_chunk(int64_t index) const {
    const int64_t sequence = sub_chunk_sequence[index];
    const int64_t position = (index - first_sub_chunk[sequence]) * kSubChunkRows;
    const int64_t row = first_row[sequence] + position;
    return {sequence, row, position, first_row[sequence + 1] - row};
  }

  [[nodiscard]] DNAMAMBA_SHARED int64_t length(int64_t sequence) const {
    return first_row[sequence + 1] - first_row[sequence];
  }

  // A sequence's slot in an array of states of `size` floats each, or null if it has none.
  template <class Float>
  [[nodiscard]] DNAMAMBA_SHARED Float* slot_in(Float* states, int64_t sequence, int64_t size) const {
    return state_in[sequence] == kNoState ? nullptr : states + state_in[sequence] * size;
  }
  template <class Float>
  [[nodiscard]] DNAMAMBA_SHARED Float* slot_out(Float* states, int64_t sequence, int64_t size) const {
    return state_out[sequence] == kNoState ? nullptr : states + state_out[sequence] * size;
  }
};

// Sequences longer than `longest_whole` become segments of `segment_sub_chunks` sub-chunks.
struct SplitRule {
  int64_t longest_whole = std::numeric_limits<int64_t>::max();
  int64_t segment_sub_chunks = 1;
};

// How a model's scan fills a GPU.
struct ScanLoad {
  int64_t channels;
  // The segments of 128 channels to make for each multiprocessor. More balance the load better, but lengthen the scan
  // over their aggregates.
  int64_t segments;
};

// The rule that keeps a GPU with that many multiprocessors busy.
SplitRule gpu_split_rule(int64_t rows, ScanLoad load, int multiprocessors);

// Builds a Packing's arrays as one table, so that one copy moves it to a GPU.
class PackingPlan {
 public:
  // Every sequence must have at least one position.
  PackingPlan(std::span<const Sequence> sequences, SplitRule rule);

  [[nodiscard]] std::span<const int64_t> table() const { return table_; }
  [[nodiscard]] Packing view(const int64_t* table_copy) const;
  [[nodiscard]] Packing on_host() const { return view(table_.data()); }

 private:
  Packing counts_;
  std::vector<int64_t> table_;
};

}  // namespace dnamamba::kernels
