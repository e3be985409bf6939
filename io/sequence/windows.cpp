#include "io/sequence/windows.hpp"

#include <algorithm>
#include <utility>

namespace dnamamba::io {
namespace {

bool is_usable(const Genome& genome, const Interval& window, double max_n) {
  const int64_t known = genome.known_bases(window);
  const int64_t length = window.range.length();
  return known > 0 && static_cast<double>(length - known) <= max_n * static_cast<double>(length);
}

}  // namespace

Range place_around(int64_t anchor, int64_t length, Range bounds, Random& random) {
  if (bounds.length() <= length) return bounds;
  const int64_t start = std::clamp(anchor - random.below(length), bounds.start, bounds.end - length);
  return {start, start + length};
}

WindowSampler::WindowSampler(const Genome& genome, Intervals intervals)
    : genome_(&genome), intervals_(std::move(intervals)) {
  int64_t known = 0;
  for (size_t i = 0; i < intervals_.size(); ++i) {
    for (const Range& range : genome.bases(intervals_[i]).known_stretches(intervals_[i].range)) {
      stretches_.push_back({i, range, known += range.length()});
    }
  }
}

Interval WindowSampler::sample(Random& random, int64_t length, double max_n) const {
  constexpr int kAttempts = 64;
  for (int attempt = 1;; ++attempt) {
    const int64_t rank = random.below(stretches_.back().known_through);
    const Stretch& stretch = *std::partition_point(stretches_.begin(), stretches_.end(),
                                                   [&](const Stretch& other) { return other.known_through <= rank; });
    const Interval& interval = intervals_[stretch.interval];
    const int64_t anchor = stretch.range.end - (stretch.known_through - rank);
    const Range bounds = attempt < kAttempts ? interval.range : stretch.range;
    const Interval window{interval.contig, place_around(anchor, length, bounds, random)};
    if (is_usable(*genome_, window, max_n)) return window;
  }
}

Tiling tile_windows(const Genome& genome, const Intervals& intervals, int64_t length, double max_n,
                    int64_t most_bases) {
  Intervals windows;
  int64_t bases = 0, skipped = 0;
  for (const auto& [contig, range] : intervals) {
    for (int64_t start = range.start; start < range.end; start += length) {
      const Interval window{contig, {start, std::min(range.end, start + length)}};
      if (!is_usable(genome, window, max_n)) {
        ++skipped;
        continue;
      }
      windows.push_back(window);
      bases += window.range.length();
    }
  }
  if (bases <= most_bases) return {windows, skipped};
  const int64_t count = std::max<int64_t>(1, std::ssize(windows) * most_bases / bases);
  Intervals chosen;
  for (int64_t i = 0; i < count; ++i) chosen.push_back(windows[i * std::ssize(windows) / count]);
  return {chosen, skipped};
}

}  // namespace dnamamba::io
