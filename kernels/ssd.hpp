// The SSD operator (structured state-space duality): recurrences whose state is a matrix h [P, N] for each of H heads,
// from projected rows to gated outputs. The names are linear attention's, so that one operator serves the delta rule
// too: q, k and v are the Mamba papers' C, B and x. With Δ = softplus(dt + dt_bias), and R = 1 unless MIMO:
//
//   mamba2  h ← exp(−Δ·exp(A_log))·h + Δ·v·kᵀ                 y = (h·q + D·v)·silu(z)
//   mamba3  h ← α·turn(g) + λ·Δ·U,  U = Σ_r v_r·k_rᵀ          y = Σ_r (h·q_r + D·v_r)·silu(z_r)·mimo_o_r
//   delta   h ← α·h,  h ← h + β·(v − h·k)·kᵀ                  y = rms(h·q/√N)·silu(z)
//
// Mamba-3 normalises q and k and adds their biases, and its g is the h before plus (1 − λ)·Δ times the U before. At a
// sequence's start, the incoming state is taken as g. Its authors rotate q and k by the sum of all angles so far.
// turn() instead rotates the state back by each position's angle, which is the same and needs no long sum that would
// lose digits. The delta rule scales q and k to unit length.
//
// Every output is overwritten. Sums are fp32 and have a fixed order, so results repeat to the bit.
#pragma once

#include "kernels/packing.hpp"
#include "kernels/types.hpp"

namespace dnamamba::kernels {

inline constexpr int kMostHeadStates = 256;
inline constexpr int kMostBiasedHeads = 24;      // whose sums for Mamba-3's biases fit in shared memory
inline constexpr float kLeastDecayRate = 1e-4F;  // of Mamba-3, for each unit of Δ
inline constexpr float kLengthEpsilon = 1e-6F;   // under the root of the delta rule's lengths

enum class Rule : uint8_t { mamba2, mamba3, delta };

// Groups of H columns. Mamba-2 has the first, the delta rule two and Mamba-3 all. A position reads the last two
// from the row after it. They are copies of the first two, so that each gradient has one writer.
enum StepColumn : uint8_t { kDt, kMix, kRate, kNextDt, kNextMix, kStepColumns };  // λ or β is a sigmoid of kMix

// P, N and K are multiples of 16, and R divides 16. Callers pad other sizes with zeros.
struct SsdSizes {
  Rule rule = Rule::mamba2;
  int heads = 0, head_size = 0, states = 0;         // H, P, N
  int unpadded_head_size = 0, unpadded_states = 0;  // for the means in norms
  int angles = 0;                                   // K: states j and K + j are a pair that rotates
  int rank = 1;                                     // R
  float most_beta = 1;

  [[nodiscard]] DNAMAMBA_SHARED int channels() const { return heads * head_size; }
  [[nodiscard]] DNAMAMBA_SHARED int key_width() const { return (rule == Rule::delta ? heads : rank) * states; }
  [[nodiscard]] DNAMAMBA_SHARED int64_t state_size() const { return int64_t{channels()} * states; }
  [[nodiscard]] DNAMAMBA_SHARED int step_groups() const {
    if (rule == Rule::mamba3) return kStepColumns;
    return rule == Rule::delta ? kMix + 1 : kDt + 1;
  }
  // Extra rows of state that measure what a segment does to the state that enters it.
  [[nodiscard]] DNAMAMBA_SHARED int probe_rows() const { return rule == Rule::delta ? states : kTile; }
  [[nodiscard]] DNAMAMBA_SHARED int64_t aggregate_size() const { return int64_t{head_size + probe_rows()} * states; }
  // Only split sequences have aggregates, and each has at most twice as many segments as cuts.
  [[nodiscard]] int64_t aggregate_floats(const Packing& packing) const {
    return 2 * (packing.segments - packing.sequences) * heads * aggregate_size();
  }

  // In bf16 on a GPU, the presets' Mamba heads take kernels/chunked/. Its backward pass starts each chunk from a state
  // that the forward pass keeps in bf16.
  [[nodiscard]] bool has_chunked_kernels(Precision precision, bool mimo) const {
    if (precision != Precision::bf16 || mimo || states != kChunkRows || channels() % kChunkRows != 0) return false;
    if (rule == Rule::mamba2) return head_size == 32;
    return rule == Rule::mamba3 && head_size == 64 && angles == kTile && heads <= kMostBiasedHeads;
  }
  [[nodiscard]] int64_t chunk_state_floats(const Packing& packing) const {
    return (packing.sub_chunks / kSubChunks + packing.segments) * state_size() / 2;
  }
};

// Each starts, and has a stride, at a multiple of 16 bytes.
struct SsdRows {
  Rows q, k;   // [rows, R, N], shared by the heads; for the delta rule [rows, H, N], always in fp32
  Rows v, z;   // [rows, H, P]
  Rows steps;  // see StepColumn
  Rows turns;  // [rows, K]: θ
};

enum PerHead : uint8_t { kDtBias, kDecayLog, kSkip, kPerHeadRows };
enum MimoWeight : uint8_t { kMimoX, kMimoZ, kMimoOut, kMimoWeights };

struct SsdParameters {
  float* per_head = nullptr;  // [3, H]
  float* keys = nullptr;      // [2, 1 + H, R, N]: for q, then k, the norm's weight and the biases; Mamba-3 only
  float* mimo = nullptr;      // [3, H, R, P]; null without MIMO
};

struct SsdInputs {
  Packing packing;
  Precision precision = Precision::fp32;
  SsdSizes sizes;
  SsdRows rows;
  SsdParameters parameters;
  const float* state_in = nullptr;  // [slots, H, P, N]
  float* aggregates = nullptr;      // aggregate_floats() of them, which the forward pass leaves for the backward pass
  float* chunk_states = nullptr;    // chunk_state_floats() of them, if a chunked backward pass may follow
};

struct SsdForward {
  SsdInputs in;
  Rows y;  // [rows, H, P]
  float* state_out = nullptr;
};

// It recomputes the states; ssd/mamba_rule.hpp and ssd/delta_rule.hpp have the equations. No two sequences may start
// from one slot. d_rows.steps must come in as zeros, as not all of it is written.
struct SsdBackward {
  SsdInputs in;
  Rows d_y;
  const float* d_state_out = nullptr;
  SsdRows d_rows;
  SsdParameters d_parameters;
  float* d_state_in = nullptr;
  // For Mamba-2 in chunks: d_rows.q and k have a copy for each 64 channels, which the caller adds up.
  bool leaves_key_copies = false;
};

namespace cpu {
void run(const SsdForward& op, const Launch& launch);
void run(const SsdBackward& op, const Launch& launch);
}  // namespace cpu

namespace cuda {
void run(const SsdForward& op, const Launch& launch);
void run(const SsdBackward& op, const Launch& launch);
}  // namespace cuda

}  // namespace dnamamba::kernels
