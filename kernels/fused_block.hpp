// A whole Mamba block as one kernel, for inference: only the residual passes through memory, and the block's output is
// added to it in place. A GPU has kernels for some presets' sizes, which multiply in bf16 and sum in fp32. All arrays
// are dense fp32, laid out as the separate kernels take them, so a state can pass from one path to the other.
#pragma once

#include "kernels/gemm.hpp"
#include "kernels/step.hpp"
#include "kernels/work_schedule.hpp"

namespace dnamamba::kernels {

struct FusedProjections {
  WorkSchedule schedule;
  int width = 0, projected = 0;       // D, and the rows of in_weight; E is 2D
  const float* source = nullptr;      // [rows, D]: what it reads, which may be the residual
  float* residual = nullptr;          // [rows, D]: what it adds to
  const float* in_weight = nullptr;   // with the norm's weight folded in
  const float* out_weight = nullptr;  // [D, E]
  // The first call leaves all the block's matrices here, as the kernel reads them.
  void* arranged = nullptr;
  bool is_arranged = false;

  // It holds in_weight and out_weight in bf16, and five fragments' rows for Mamba-1's x_weight and dt_weight.
  [[nodiscard]] int64_t arranged_bytes() const {
    return 2 * (padded_to_tiles(projected) + 2 * (width + 5 * int64_t{kTile})) * width;
  }
};

// One part of the carried state, as arrays of incoming and outgoing slots.
struct Carried {
  const float* in = nullptr;
  float* out = nullptr;
};

// A GPU takes a wider Mamba-2 in groups of heads, between which it keeps the output's sums.
inline constexpr int kMostUngroupedWidth = 128;
constexpr int64_t group_sums_bytes(int64_t width) {
  return width > kMostUngroupedWidth ? (width + 1) * int64_t{sizeof(float)} : 0;
}

inline constexpr int kFusedScanStates = 16, kMostFusedRank = 16;

// Mamba-1; see selective_scan.hpp.
struct FusedScanBlock {
  FusedProjections projections;
  int rank = 0;
  const float *conv = nullptr, *x_weight = nullptr, *dt_weight = nullptr, *dt_bias = nullptr, *a = nullptr,
              *d = nullptr;
  Carried conv_state, state;
};

// Mamba-2 and Mamba-3; see ssd.hpp.
struct FusedSsdBlock {
  FusedProjections projections;
  SsdSizes sizes;
  SsdColumns columns;
  SsdParameters parameters;
  const float* conv = nullptr;
  Carried conv_state, state, last_values, last_keys;
};

// On a CPU, for Mamba-2 of any size and precision.
struct CpuMamba2Block {
  Packing packing;
  float* residual = nullptr;
  PackedWeight in, out;
  float out_epsilon = 0;
  SsdSizes sizes;
  SsdColumns columns;
  SsdParameters parameters;
  const float* conv = nullptr;
  Carried conv_state, state;
};

namespace cpu {
// Whether a sequence at a time keeps the threads at hand busy. If not, the separate kernels are faster.
bool fills_threads(const Packing& packing);
void run(const CpuMamba2Block& op, const Launch& launch);
}  // namespace cpu

namespace cuda {
// These read only the operation's sizes. The rule has no work ranges if no kernel suits them or fits the current GPU.
ScheduleRule schedule_rule(const FusedScanBlock& op);
ScheduleRule schedule_rule(const FusedSsdBlock& op);

void run(const FusedScanBlock& op, const Launch& launch);
void run(const FusedSsdBlock& op, const Launch& launch);
}  // namespace cuda

}  // namespace dnamamba::kernels
