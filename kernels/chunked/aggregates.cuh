// A head's aggregate over one segment of a split sequence: its state as in a slot, and then what the segment does to a
// state that enters it. That is a decay, and for Mamba-3 a rotation by each of 16 angles.
#pragma once

#include "kernels/ssd.hpp"

namespace dnamamba::kernels::cuda {

// These offsets count from the end of the state. The decay is stored as its log2, and the angles in units of π.
inline constexpr int kAggregateAngles = 0, kAggregateDecay = kTile;

// Replaces each state of `aggregates` by the one that enters its segment, or for the `gradient` leaves it. The first
// comes from `slots`. Decays and angles are those of in.aggregates.
void find_segment_entries(const SsdInputs& in, bool gradient, float* aggregates, const float* slots,
                          const Launch& launch);

}  // namespace dnamamba::kernels::cuda
