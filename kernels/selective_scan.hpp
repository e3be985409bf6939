// The Mamba-1 selective scan with its Δ projection and gate. For position t, channel e and state n:
//
//   Δ[t,e]   = softplus(Σ_j r[t,j]·dt_weight[j,e] + dt_bias[e])
//   h[t,n,e] = exp(Δ[t,e]·a[n,e])·h[t-1,n,e] + Δ[t,e]·B[t,n]·u[t,e]
//   y[t,e]   = (Σ_n C[t,n]·h[t,n,e] + d[e]·u[t,e])·silu(z[t,e])
//
// Every output is overwritten. Sums are fp32 and have a fixed order, so results repeat to the bit.
#pragma once

#include "kernels/packing.hpp"
#include "kernels/types.hpp"

namespace dnamamba::kernels {

// What the shared memory of the smallest supported GPU holds.
inline constexpr int kMaxScanStates = 32;
inline constexpr int kMaxScanRank = 256;

struct ScanInputs {
  Packing packing;
  Precision precision = Precision::fp32;
  int channels = 0, states = 0, rank = 0;  // E, N, R
  Rows u, z;                               // [rows, E]
  Rows selection;                          // [rows, R + 2N]: r, B, C
  const float* dt_weight = nullptr;        // [R, E]
  const float* dt_bias = nullptr;          // [E]
  const float* a = nullptr;                // [N, E], not positive
  const float* d = nullptr;                // [E]

  [[nodiscard]] DNAMAMBA_SHARED int64_t state_size() const { return int64_t{states} * channels; }
  [[nodiscard]] DNAMAMBA_SHARED int selection_width() const { return rank + 2 * states; }
};

struct ScanForward {
  ScanInputs in;
  const float* state_in = nullptr;  // [slots, N, E]
  Rows y;                           // [rows, E]
  float* state_out = nullptr;       // [slots, N, E]
  float* sub_chunk_states =
      nullptr;  // [sub_chunks, N, E]: h before each sub-chunk; null unless a backward pass follows
};

// It recomputes the states inside each sub-chunk; cuda/scan_backward.cu has the equations. No two sequences may start
// from one slot.
struct ScanBackward {
  ScanInputs in;
  const float* sub_chunk_states = nullptr;
  Rows d_y;
  const float* d_state_out = nullptr;
  Rows d_u, d_z;
  Rows d_step;                    // [rows, E]: of Δ before its softplus; products with it give those of r and dt_weight
  Rows d_bc;                      // [rows, 2N]
  float* d_parameters = nullptr;  // [N + 2, E]: of a, then d, then dt_bias
  float* d_state_in = nullptr;
};

namespace cpu {
void run(const ScanForward& op, const Launch& launch);
void run(const ScanBackward& op, const Launch& launch);
}  // namespace cpu

namespace cuda {
void run(const ScanForward& op, const Launch& launch);
void run(const ScanBackward& op, const Launch& launch);
}  // namespace cuda

}  // namespace dnamamba::kernels
