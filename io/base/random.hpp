#pragma once

#include <cstdint>
#include <initializer_list>

namespace dnamamba::io {

// SplitMix64, started from a key such as (seed, step, sample). Unlike the standard distributions, it gives
// the same numbers with every library, so a checkpoint needs no generator state.
class Random {
 public:
  Random(std::initializer_list<int64_t> key) {
    for (const int64_t part : key) state_ = next() ^ static_cast<uint64_t>(part);
  }

  int64_t below(int64_t limit) { return static_cast<int64_t>(next() % static_cast<uint64_t>(limit)); }
  bool coin() { return below(2) == 1; }
  double uniform() { return static_cast<double>(next() >> 11U) * 0x1p-53; }

 private:
  uint64_t next() {
    uint64_t bits = state_ += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31U);
  }

  uint64_t state_ = 0;
};

}  // namespace dnamamba::io
