// The passes of kernels/row_passes.hpp, written once for both back ends. A row goes to a warp on a GPU, and to a thread
// on a CPU. Each back end includes this once, and defines `for_each_row`.
#pragma once

#include <cstring>

#include "kernels/rms_norm.hpp"
#include "kernels/row_passes.hpp"
#include "kernels/step/team.hpp"

namespace dnamamba::kernels::DNAMAMBA_BACK_END {

// Calls compute_row(op, row) for that many rows.
template <class Operation>
void for_each_row(const Operation& op, int64_t rows, const Launch& launch);

template <class Body>
DNAMAMBA_INLINE void each_column(int count, const Body& body) {
#ifdef __CUDACC__
  for (int column = static_cast<int>(threadIdx.x); column < count; column += kWarp) body(column);
#else
  for (int column = 0; column < count; ++column) body(column);
#endif
}

DNAMAMBA_INLINE float* floats_at(const Rows& rows, int64_t row) {
  return static_cast<float*>(rows.data) + row * rows.stride;
}

DNAMAMBA_INLINE float value_at(Precision precision, const Rows& rows, int64_t row, int column) {
  if (precision == Precision::fp32) return floats_at(rows, row)[column];
  const uint32_t bits = uint32_t{static_cast<const uint16_t*>(rows.data)[row * rows.stride + column]} << 16U;
  float value = 0;
  memcpy(&value, &bits, sizeof(value));
  return value;
}

DNAMAMBA_INLINE void compute_row(const CopyRows& op, int64_t row) {
  const float* from = floats_at(op.from, row);
  float* to = floats_at(op.to, row);
  each_column(op.columns, [&](int j) { to[j] = op.adds ? to[j] + from[j] : from[j]; });
}

// Rows are counted as if every sub-chunk were full.
DNAMAMBA_INLINE void compute_row(const MirrorRows& op, int64_t index) {
  const SubChunk sub_chunk = op.packing.sub_chunk(index / kSubChunkRows);
  const int64_t within = index % kSubChunkRows;
  if (within >= sub_chunk.rest) return;
  const float* from = floats_at(op.from, sub_chunk.row - sub_chunk.position + sub_chunk.rest - 1 - within);
  float* to = floats_at(op.to, sub_chunk.row + within);
  each_column(op.columns, [&](int j) {
    const float value = op.factor * from[op.reverses_columns ? op.columns - 1 - j : j];
    to[j] = op.adds ? to[j] + value : value;
  });
}

DNAMAMBA_INLINE void compute_row(const WeighRows& op, int64_t row) {
  const bool is_marked = op.mask == nullptr || op.mask[row];
  each_column(op.width, [&](int j) {
    float sum = 0;
    for (int strand = 0; strand < op.strands; ++strand) sum += op.x[(row * op.strands + strand) * op.width + j];
    const float mean = sum / static_cast<float>(op.strands), weight = op.weight == nullptr ? 1 : op.weight[j];
    op.out[row * op.width + j] = is_marked ? mean * weight : 0;
  });
}

DNAMAMBA_INLINE void compute_row(const AddCounted& op, int64_t row) {
  const float* x = floats_at(op.x, row);
  each_column(op.columns, [&](int j) { op.out[row * op.columns + j] += op.counts[row] * x[j]; });
}

DNAMAMBA_INLINE void compute_row(const LogSoftmax& op, int64_t row) {
  const float* logits = floats_at(op.logits, row) + op.first;
  int likeliest = 0;
  for (int i = 1; i < op.count; ++i) likeliest = logits[i] > logits[likeliest] ? i : likeliest;
  float total = 0;
  for (int i = 0; i < op.count; ++i) total += expf(logits[i] - logits[likeliest]);
  const int named = op.picked == Picked::all ? 0 : op.targets[row] - op.first;
  const int target = named >= 0 && named < op.count ? named : 0;
  each_column(op.columns(), [&](int j) {
    const float value = logits[op.picked == Picked::all ? j : target] - logits[likeliest] - logf(total);
    const bool is_match_column = op.picked == Picked::target_and_match && j == 1;
    op.out[row * op.columns() + j] = is_match_column ? static_cast<float>(named == likeliest) : value;
  });
}

DNAMAMBA_INLINE void compute_row(const PositionDots& op, int64_t row) {
  const float* x = op.x + row * op.width;
  each_column(op.columns, [&](int column) {
    const float* weight = op.weight + (int64_t{column} * op.length + row % op.length) * op.width;
    float sum = 0;
#ifndef __CUDACC__
#pragma omp simd reduction(+ : sum) simdlen(16)
#endif
    for (int j = 0; j < op.width; ++j) sum += x[j] * weight[j];
    op.out[row * op.columns + column] = sum;
  });
}

// A row is one channel of one sequence's state.
DNAMAMBA_INLINE void compute_row(const TrapezoidEntry& op, int64_t row) {
  const TrapezoidEnds& ends = op.ends;
  const SsdSizes& sizes = ends.sizes;
  const int64_t sequence = row / sizes.channels(), slot = op.slots[sequence];
  const int channel = static_cast<int>(row % sizes.channels()), head = channel / sizes.head_size;
  const auto step = [&](int group) {
    return value_at(ends.precision, ends.projected, ends.rows[sequence],
                    ends.columns.steps + group * sizes.heads + head);
  };
  const float late =
      softplus(step(kNextDt) + ends.parameters.per_head[kDtBias * sizes.heads + head]) * sigmoid(-step(kNextMix));
  const int64_t first = (slot * sizes.heads + head) * sizes.rank;
  each_column(sizes.states, [&](int n) {
    float sum = 0;
    for (int64_t r = first; r < first + sizes.rank; ++r)
      sum += op.last_v[r * sizes.head_size + channel % sizes.head_size] * late * op.last_k[r * sizes.states + n];
    op.entering[row * sizes.states + n] = op.state[(slot * sizes.channels() + channel) * sizes.states + n] + sum;
  });
}

// A row is one rank of one head of one slot.
DNAMAMBA_INLINE void compute_row(const TrapezoidExit& op, int64_t row) {
  const TrapezoidEnds& ends = op.ends;
  const SsdSizes& sizes = ends.sizes;
  const int ranks = sizes.heads * sizes.rank, own = static_cast<int>(row % ranks), rank = own % sizes.rank;
  const auto projected = [&](int column) {
    return value_at(ends.precision, ends.projected, ends.rows[row / ranks], column);
  };
  const float* mimo = ends.parameters.mimo;
  each_column(sizes.head_size, [&](int p) {
    const float share = mimo == nullptr ? 1 : mimo[(kMimoX * ranks + own) * sizes.head_size + p];
    op.last_v[row * sizes.head_size + p] = projected(ends.columns.v + own / sizes.rank * sizes.head_size + p) * share;
  });

  const int first_key = ends.columns.k + rank * sizes.states;
  float squares = 0;
  for (int n = 0; n < sizes.states; ++n) squares += projected(first_key + n) * projected(first_key + n);
  const float scale = 1 / sqrtf(squares / static_cast<float>(sizes.unpadded_states) + kNormEpsilon);
  const float* norm = ends.parameters.keys + int64_t{sizes.rank + ranks} * sizes.states;
  const float* bias = norm + int64_t{sizes.rank + own} * sizes.states;
  each_column(sizes.states, [&](int n) {
    op.last_k[row * sizes.states + n] = projected(first_key + n) * scale * norm[rank * sizes.states + n] + bias[n];
  });
}

// NOLINTBEGIN(misc-definitions-in-headers): one file of each back end includes this
void run(const CopyRows& op, const Launch& launch) { for_each_row(op, op.rows, launch); }
void run(const WeighRows& op, const Launch& launch) { for_each_row(op, op.rows, launch); }
void run(const AddCounted& op, const Launch& launch) { for_each_row(op, op.rows, launch); }
void run(const LogSoftmax& op, const Launch& launch) { for_each_row(op, op.rows, launch); }
void run(const PositionDots& op, const Launch& launch) { for_each_row(op, op.rows, launch); }
void run(const MirrorRows& op, const Launch& launch) {
  for_each_row(op, op.packing.sub_chunks * kSubChunkRows, launch);
}

void run(const TrapezoidEntry& op, const Launch& launch) {
  for_each_row(op, op.ends.count * op.ends.sizes.channels(), launch);
}

void run(const TrapezoidExit& op, const Launch& launch) {
  for_each_row(op, op.ends.count * op.ends.sizes.heads * op.ends.sizes.rank, launch);
}
// NOLINTEND(misc-definitions-in-headers)

}  // namespace dnamamba::kernels::DNAMAMBA_BACK_END
