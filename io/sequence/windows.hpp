// Windows of a genome. None crosses the edge of its interval, so none crosses a contig or a split.
#pragma once

#include <vector>

#include "io/base/random.hpp"
#include "io/sequence/genome.hpp"

namespace dnamamba::io {

inline constexpr int64_t kLongestWindow = int64_t{1} << 20U;

// A window that holds the anchor at a random place, moved or cut to lie within the bounds.
Range place_around(int64_t anchor, int64_t length, Range bounds, Random& random);

class WindowSampler {
 public:
  // The intervals must hold a base that is not N, and the genome must outlive the sampler.
  WindowSampler(const Genome& genome, Intervals intervals);

  // Places a window around a base drawn evenly from those that are not N. It is shorter than `length` where
  // its interval is, or where gaps leave no room for a window with at most the fraction `max_n` of N.
  [[nodiscard]] Interval sample(Random& random, int64_t length, double max_n = 1) const;

 private:
  struct Stretch {
    size_t interval;
    Range range;
    int64_t known_through;
  };

  const Genome* genome_;
  Intervals intervals_;
  std::vector<Stretch> stretches_;
};

struct Tiling {
  Intervals windows;
  int64_t too_many_ns = 0;
};

// The intervals cut into consecutive windows, less those that are all N or over the fraction `max_n`.
// Beyond `most_bases`, an evenly spaced choice of them.
Tiling tile_windows(const Genome& genome, const Intervals& intervals, int64_t length, double max_n, int64_t most_bases);

}  // namespace dnamamba::io
