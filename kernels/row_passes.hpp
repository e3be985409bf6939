// The small passes between a model's large kernels. Each row of an output is computed alone. Arrays are fp32 unless
// they say otherwise, and those given by a pointer are dense.
#pragma once

#include "kernels/step.hpp"

namespace dnamamba::kernels {

// to = from, or to += from. A `from` with a stride of 0 repeats its row.
struct CopyRows {
  int64_t rows = 0;
  int columns = 0;
  Rows from, to;
  bool adds = false;
};

// The same with each sequence's rows in reverse order, and times a factor.
struct MirrorRows {
  Packing packing;
  int columns = 0;
  Rows from, to;
  bool reverses_columns = false, adds = false;
  float factor = 1;
};

// out[t,j] = weight[j]·mean_s x[t,s,j], or 0 where the mask is clear. The weight and the mask may be null.
struct WeighRows {
  int64_t rows = 0;
  int strands = 1, width = 0;
  const float *x = nullptr, *weight = nullptr;
  const bool* mask = nullptr;
  float* out = nullptr;
};

// out[t] += counts[t]·x[t]
struct AddCounted {
  int64_t rows = 0;
  int columns = 0;
  const float* counts = nullptr;
  Rows x;
  float* out = nullptr;
};

// Some of an integer's bits.
struct BitField {
  int shift = 0, mask = 0;

  [[nodiscard]] DNAMAMBA_SHARED int of(int32_t code) const { return code >> shift & mask; }
};

// The sum, over each row's codes, of the table's row that one field names. A code adds nothing if another field is
// below `least_length`.
struct FieldLookUp {
  int64_t rows = 0;
  int patch = 1, width = 0;
  const int32_t* codes = nullptr;  // [rows, patch]
  BitField row, length;
  int least_length = 0;
  const float* table = nullptr;
  Rows out;
};

// What is taken from a row's log-softmax.
enum class Picked : uint8_t {
  all,
  target,            // [1]; a target outside the softmax gives anything finite
  target_and_match,  // [2]: that, and 1 if the target is the argmax (the first, in a tie)
};

// The softmax is over the `count` logits that start at column `first`.
struct LogSoftmax {
  int64_t rows = 0;
  int first = 0, count = 0;
  Picked picked = Picked::all;
  Rows logits;
  const uint8_t* targets = nullptr;
  float* out = nullptr;

  [[nodiscard]] DNAMAMBA_SHARED int columns() const {
    if (picked == Picked::all) return count;
    return picked == Picked::target ? 1 : 2;
  }
};

// out[t,c] = Σ_j x[t,j]·weight[c, t mod length, j]
struct PositionDots {
  int64_t rows = 0;
  int length = 0, width = 0, columns = 0;
  const float *x = nullptr, *weight = nullptr;
  float* out = nullptr;
};

// What Mamba-3's two passes at the ends of a batch share; see ssd.hpp.
struct TrapezoidEnds {
  SsdSizes sizes;
  SsdColumns columns;
  SsdParameters parameters;
  Precision precision = Precision::fp32;
  Rows projected;
  int64_t count = 0;
  const int64_t* rows = nullptr;  // [count], of `projected`
};

// For each sequence that resumes, g = h + (1 − λ)·Δ·Σ_r v_r·k_rᵀ, with the λ and Δ of its first row.
struct TrapezoidEntry {
  TrapezoidEnds ends;
  const int64_t* slots = nullptr;                                      // [count]
  const float *state = nullptr, *last_v = nullptr, *last_k = nullptr;  // by slot
  float* entering = nullptr;                                           // [count, H, P, N]
};

// Keeps the v and k of each sequence's last row. The scan leaves h in that row's frame, so its k is not rotated.
struct TrapezoidExit {
  TrapezoidEnds ends;
  float *last_v = nullptr, *last_k = nullptr;  // [count, H, R, P or N]
};

// y = value·silu(gate), where a row of x is its values and then its gates. Both have that precision.
struct SwiGlu {
  int64_t rows = 0;
  int hidden = 0;
  Precision precision = Precision::fp32;
  Rows x, y;
};

#define DNAMAMBA_DECLARE_ROW_PASSES(back_end)               \
  namespace back_end {                                      \
  void run(const CopyRows& op, const Launch& launch);       \
  void run(const MirrorRows& op, const Launch& launch);     \
  void run(const WeighRows& op, const Launch& launch);      \
  void run(const AddCounted& op, const Launch& launch);     \
  void run(const FieldLookUp& op, const Launch& launch);    \
  void run(const LogSoftmax& op, const Launch& launch);     \
  void run(const PositionDots& op, const Launch& launch);   \
  void run(const TrapezoidEntry& op, const Launch& launch); \
  void run(const TrapezoidExit& op, const Launch& launch);  \
  void run(const SwiGlu& op, const Launch& launch);         \
  }
DNAMAMBA_DECLARE_ROW_PASSES(cpu)
DNAMAMBA_DECLARE_ROW_PASSES(cuda)
#undef DNAMAMBA_DECLARE_ROW_PASSES

}  // namespace dnamamba::kernels
