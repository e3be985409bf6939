// A whole Mamba block as one kernel, for inference in bf16 on a GPU: only the stream passes through device memory,
// and it is updated in place. The sizes are the presets'. All arrays are dense fp32, laid out as the separate kernels
// take them, so a state can pass from one path to the other.
#pragma once

#include "kernels/step.hpp"
#include "kernels/work_schedule.hpp"

namespace dnamamba::kernels {

struct FusedFrame {
  Route route;
  int width = 0, projected = 0;       // D, and the rows of in_weight; E is 2D
  float* stream = nullptr;            // [rows, D]
  const float* in_weight = nullptr;   // with the norm's weight folded in
  const float* out_weight = nullptr;  // [D, E]
};

// One part of the states, by slot.
struct Carried {
  const float* in = nullptr;
  float* out = nullptr;
};

inline constexpr int kFusedScanStates = 16, kMostFusedRank = 16;

// Mamba-1; see selective_scan.hpp.
struct FusedScanBlock {
  FusedFrame frame;
  int rank = 0;
  const float *conv = nullptr, *x_weight = nullptr, *dt_weight = nullptr, *dt_bias = nullptr, *a = nullptr,
              *d = nullptr;
  Carried tail, state;
};

// Mamba-2 and Mamba-3; see matrix_state.hpp.
struct FusedHeadsBlock {
  FusedFrame frame;
  HeadSizes sizes;
  HeadColumns columns;
  HeadParameters parameters;
  const float* conv = nullptr;
  Carried tail, state, last_values, last_keys;
};

namespace cuda {
// From an operation's sizes alone. It has no legs if no kernel suits them, or none fits the current GPU.
RouteRule route_rule(const FusedScanBlock& op);
RouteRule route_rule(const FusedHeadsBlock& op);

void run(const FusedScanBlock& op, const Launch& launch);
void run(const FusedHeadsBlock& op, const Launch& launch);
}  // namespace cuda

}  // namespace dnamamba::kernels
