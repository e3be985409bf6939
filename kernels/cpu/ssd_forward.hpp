// Mamba-2, and Mamba-3 without MIMO, going forward. It takes each sequence whole, and leaves no aggregates.
#pragma once

#include <vector>

#include "kernels/device/row_buffer.hpp"
#include "kernels/ssd.hpp"

namespace dnamamba::kernels::cpu {

// The states of some heads of one sequence.
struct HeadStates {
  // From a slot of all heads' states, or from zeros if it is null.
  HeadStates(const SsdSizes& its_sizes, int first, int end, const float* slot);

  // Unless the state is `wanted` after this sub-chunk, it is left as it was.
  void scan(const SsdInputs& in, const SubChunk& sub_chunk, const Rows& y, bool wanted);
  // Writes the states into such a slot, unless it is null.
  void store(float* slot) const;

  SsdSizes sizes;
  int first_head, end_head;
  bool is_zero, rows_are_cached = false;
  std::vector<GroupRow> values;  // [head, group of channels, state]
};

void run_ssd_forward(const SsdForward& op);

}  // namespace dnamamba::kernels::cpu
