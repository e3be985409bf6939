#include "io/sequence/sketch.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "io/base/line_reader.hpp"

namespace dnamamba::io {
namespace {

// Stored sketches depend on all of this.
template <class Take>
void hash_kmers(const Bases& bases, Range stretch, const Take& take) {
  constexpr int64_t kLength = 21, kChunk = int64_t{1} << 16U;
  constexpr uint64_t kBits = 2 * kLength, kOdd = 0x9e3779b97f4a7c15U;
  uint64_t forward = 0, reverse = 0;
  int64_t seen = 0;
  for (int64_t start = stretch.start; start < stretch.end; start += kChunk) {
    for (const char letter : bases.letters({start, std::min(stretch.end, start + kChunk)})) {
      const uint64_t code = static_cast<uint64_t>(letter) >> 1U & 3U;  // A, C, T, G
      forward = (forward << 2U | code) % (uint64_t{1} << kBits);
      reverse = reverse >> 2U | (code ^ 2U) << (kBits - 2);
      const uint64_t mixed = (std::min(forward, reverse) + 1) * kOdd;
      if (++seen >= kLength) take((mixed ^ mixed >> 32U) * kOdd);
    }
  }
}

}  // namespace

Sketch::Sketch(const Genome& genome, const Intervals& intervals, size_t most_hashes) : most_hashes_(most_hashes) {
  add(genome, intervals);
}

Sketch::Sketch(const std::string& path) {
  constexpr int kHexadecimal = 16;
  for (LineReader lines{InputFile(path)}; !lines.done(); lines.advance()) {
    const std::string_view line = lines.whole_line();
    if (std::from_chars(line.begin(), line.end(), hashes_.emplace_back(), kHexadecimal).ptr != line.end())
      lines.fail("expected a hash; the file is damaged");
  }
  keep_lowest();
}

void Sketch::add(const Genome& genome, const Intervals& intervals) {
  for (const Interval& interval : intervals) {
    for (const Range stretch : genome.bases(interval).known_stretches(interval.range)) {
      hash_kmers(genome.bases(interval), stretch, [&](uint64_t hash) {
        if (hash > ceiling_) return;
        hashes_.push_back(hash);
        if (hashes_.size() == 2 * most_hashes_) keep_lowest();
      });
    }
  }
  keep_lowest();
}

void Sketch::keep_lowest() {
  std::ranges::sort(hashes_);
  hashes_.erase(std::unique(hashes_.begin(), hashes_.end()), hashes_.end());
  if (hashes_.size() < most_hashes_) return;
  hashes_.resize(most_hashes_);
  ceiling_ = hashes_.back();
}

std::optional<double> Sketch::share_of(const Genome& genome, const Intervals& intervals) const {
  constexpr size_t kFewestHashes = 4;
  Sketch other(genome, {});
  other.ceiling_ = ceiling_;
  other.add(genome, intervals);
  if (other.hashes_.size() < kFewestHashes) return std::nullopt;
  const auto is_shared = [&](uint64_t hash) { return std::ranges::binary_search(hashes_, hash); };
  return static_cast<double>(std::ranges::count_if(other.hashes_, is_shared)) /
         static_cast<double>(other.hashes_.size());
}

std::string Sketch::text() const { return fmt::format("{:016x}\n", fmt::join(hashes_, "\n")); }

}  // namespace dnamamba::io
