// The causal depthwise convolution of four taps with its SiLU:
//
//   u[t,e] = silu(bias[e] + Σ_k weight[k,e]·x[t-3+k,e])
//
// A sequence's convolution state is its last three x, which its continuation reads as x[-3..-1]. Every output is
// overwritten. Sums are fp32 and have a fixed order.
#pragma once

#include "kernels/packing.hpp"
#include "kernels/types.hpp"

namespace dnamamba::kernels {

inline constexpr int kTaps = 4;
inline constexpr int kConvStateRows = kTaps - 1;
inline constexpr int kConvRows = kTaps + 1;                        // of parameters: the taps and the bias
inline constexpr int kConvReach = kSubChunkRows + kConvStateRows;  // the positions that a sub-chunk's inputs affect

struct ConvInputs {
  Packing packing;
  Precision precision = Precision::fp32;
  int channels = 0;                      // E
  Rows x;                                // [rows, E]
  const float* parameters = nullptr;     // [5, E]: the taps, then the bias
  const float* conv_state_in = nullptr;  // [slots, 3, E]

  [[nodiscard]] DNAMAMBA_SHARED int64_t conv_state_size() const { return int64_t{kConvStateRows} * channels; }
};

struct ConvForward {
  ConvInputs in;
  Rows u;
  float* conv_state_out = nullptr;
};

// With g[t] = d_u[t]·silu′(the sum before the SiLU):
//
//   d_x[t] = Σ_k weight[k]·g[t+3-k],  d_weight[k] = Σ_t g[t]·x[t-3+k],  d_bias = Σ_t g[t]
//
// d_conv_state_out is added to the last three d_x, and d_conv_state_in is d_x[-3..-1]. No two sequences may start from
// one slot.
struct ConvBackward {
  ConvInputs in;
  Rows d_u;
  const float* d_conv_state_out = nullptr;
  Rows d_x;
  float* d_parameters = nullptr;
  float* d_conv_state_in = nullptr;
};

namespace cpu {
void run(const ConvForward& op, const Launch& launch);
void run(const ConvBackward& op, const Launch& launch);
}  // namespace cpu

namespace cuda {
void run(const ConvForward& op, const Launch& launch);
void run(const ConvBackward& op, const Launch& launch);
}  // namespace cuda

}  // namespace dnamamba::kernels
