// The scan that lets the segments of a long sequence run side by side.
//
// Every recurrence here is linear in its state. So a segment turns the state that enters it into map(entering) + own,
// where `own` is what it gives from a zero state. That pair is the segment's aggregate. The state's gradient obeys the
// same rule from right to left.
#pragma once

#include <cstdint>

#include "kernels/device/portable.hpp"

namespace dnamamba::kernels::DNAMAMBA_BACK_END {

// An exclusive scan over `count` aggregates: `put(i, state)` gets the state that enters each. `fetch(i)` reads an
// aggregate and `advance(aggregate, state)` applies it. Reads run `InFlight` at a time to hide their latency, and `put`
// may overwrite its own aggregate.
template <int InFlight, class State>
DNAMAMBA_INLINE void scan_aggregates(int64_t count, State state, const auto& fetch, const auto& advance,
                                     const auto& put) {
  for (int64_t done = 0; done < count; done += InFlight) {
    decltype(fetch(done)) aggregates[InFlight];
    DNAMAMBA_UNROLLED
    for (int i = 0; i < InFlight; ++i) aggregates[i] = fetch(done + i < count ? done + i : count - 1);
    DNAMAMBA_UNROLLED
    for (int i = 0; i < InFlight; ++i) {
      const State entering = state;
      advance(aggregates[i], state);
      if (done + i < count) put(done + i, entering);
    }
  }
}

}  // namespace dnamamba::kernels::DNAMAMBA_BACK_END
