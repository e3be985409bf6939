// The recurrences of reference/matrix_state.hpp for a packed batch, a chunk at a time, as matrix products.
// They are chains of libtorch operations in fp32: right on both devices, and tuned for neither.
#pragma once

#include "models/chunks.hpp"
#include "models/config.hpp"

namespace dnamamba::models {

// H heads of rank R. q and k may have one head that all share.
struct Heads {
  at::Tensor q, k;       // [rows, H, R, N]
  at::Tensor v;          // [rows, H, R, P]
  at::Tensor log_decay;  // [rows, H]
};

// Both return y, shaped like v, and replace the state [slots, H, P, N] by the outgoing one.
at::Tensor ssd(const Heads& heads, const Chunks& chunks, at::Tensor& state);
// With β [rows, H], and R = 1.
at::Tensor delta_rule(const Heads& heads, const at::Tensor& beta, const Chunks& chunks, at::Tensor& state);

struct HeadSizes {
  int64_t heads = 0, head_size = 0, states = 0, rank = 1;  // H, P, N, R

  // An estimate, which errs high, of what a block around either recurrence takes.
  [[nodiscard]] int64_t bytes_per_row() const;
};

inline constexpr int64_t kMostHeadStates = 256;

// From the keys that Mamba-2 and Mamba-3 share.
HeadSizes mamba_head_sizes(const Config& config);

}  // namespace dnamamba::models
