// How the fused blocks share a batch among a GPU's thread blocks. Each takes one work range: a run of sub-chunks, four
// at a time.
//
// Work ranges end between sequences where that leaves them even enough. Otherwise long sequences are cut. A first pass
// then makes the aggregate of the piece before each cut, and the work range after it begins with a halo: the sub-chunk
// before the cut. That gives the convolution its state and Mamba-3's trapezoid its last v and k, and has no output.
#pragma once

#include <vector>

#include "kernels/packing.hpp"

namespace dnamamba::kernels {

// A block reads that many chunks ahead, even past the last.
inline constexpr int kChunksAhead = 2;

// One sub-chunk of a work range. A work range's last chunk is filled up with sub-chunks of no rows.
struct alignas(16) WorkItem {
  static constexpr int kGoesOn = -2, kHalo = -3;

  int row = 0, rows = 0;
  int enter = kGoesOn;   // or, where a sequence starts, its state_in
  int leave = kNoState;  // where one ends, its state_out

  [[nodiscard]] DNAMAMBA_SHARED bool starts() const { return enter >= kNoState; }
  [[nodiscard]] DNAMAMBA_SHARED int own_rows() const { return enter == kHalo ? 0 : rows; }
};

// In chunks. The first pass starts at `summary`, which is `end` unless the work range ends at a cut.
struct alignas(16) WorkRange {
  int first = 0, summary = 0, end = 0;
};

// A SchedulePlan's arrays, on the GPU.
struct WorkSchedule {
  int ranges = 0;
  bool has_cuts = false;
  const WorkRange* range = nullptr;
  const WorkItem* items = nullptr;
  int64_t chunks = 0;
  int row_step = 1;  // from an item's row to its next
};

struct ScheduleRule {
  int most_ranges = 0;
  double summary_cost = 1;  // of a sub-chunk in the first pass, against one in the second
  // Sequences up to this length are never cut, so that a read's result does not depend on its neighbours.
  int64_t longest_whole = 2048;
  bool reads_backwards = false;  // each sequence from its last row

  bool operator==(const ScheduleRule&) const = default;
};

struct SchedulePlan {
  std::vector<WorkRange> ranges;
  std::vector<WorkItem> items;

  // The packing is on the host.
  SchedulePlan(const Packing& packing, const ScheduleRule& rule);

  [[nodiscard]] bool has_cuts() const;
};

}  // namespace dnamamba::kernels
