// CPU kernels work on small fp32 copies of their inputs. The copy deals with bf16, strides and ragged
// widths, so the SIMD loops see only whole, aligned vectors.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "kernels/types.hpp"

namespace dnamamba::kernels::cpu {

// A multiple of every vector length in use, and a whole cache line of bf16.
inline constexpr int kGroupChannels = 32;

struct alignas(64) GroupRow {
  std::array<float, kGroupChannels> values{};

  float* operator+(size_t lane) { return values.data() + lane; }
  const float* operator+(size_t lane) const { return values.data() + lane; }
};

// From and to the bits of a bf16.
inline float widen(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16U); }

// To nearest, ties to even, as the GPU does. Highway's own conversion truncates.
inline uint16_t narrow(float value) {
  constexpr uint16_t kNan = 0x7fc0;
  const auto bits = std::bit_cast<uint32_t>(value);
  return std::isnan(value) ? kNan : static_cast<uint16_t>((bits + 0x7fffU + (bits >> 16U & 1U)) >> 16U);
}

// Prefetches a sub-chunk of these columns, as the hardware prefetcher misses rows that lie pages apart. It does no harm
// past the array's end.
void prefetch_sub_chunk(Precision precision, const Rows& from, int64_t first_row, int first_column, int columns);

void read_floats(Precision precision, const void* from, int64_t offset, int64_t count, float* to);
void write_floats(Precision precision, const float* from, int64_t count, void* to, int64_t offset);

// Up to 32 adjacent channels. Loads leave zeros in the lanes past the last channel.
class ChannelGroup {
 public:
  ChannelGroup(Precision precision, int channels, int64_t index)
      : precision_(precision),
        channels_(channels),
        first_(static_cast<int>(index) * kGroupChannels),
        count_(std::min(kGroupChannels, channels - first_)) {}

  static int64_t count_for(int channels) { return ceil_div(channels, kGroupChannels); }

  void load(const Rows& from, int64_t first_row, int rows, GroupRow* to) const;
  void store(const GroupRow* from, int rows, const Rows& to, int64_t first_row) const;

  void prefetch(const Rows& from, int64_t first_row) const {
    prefetch_sub_chunk(precision_, from, first_row, first_, count_);
  }

  // For dense fp32 arrays [rows, channels]. A null one reads as zeros and takes no writes.
  void load(const float* from, int rows, GroupRow* to) const;
  void store(const GroupRow* from, int rows, float* to) const;

 private:
  Precision precision_;
  int channels_, first_, count_;
};

// sums[j] = Σ_i parts[i, j], in an order that does not depend on the threads.
void sum_rows(const float* parts, int64_t rows, int64_t width, float* sums);

}  // namespace dnamamba::kernels::cpu
