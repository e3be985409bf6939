// What paired_gemm.cpp shares with the file of each processor family, of which a build has one.
#pragma once

#include <cstring>

#include "kernels/cpu/paired_gemm.hpp"
#include "kernels/device/row_buffer.hpp"

namespace dnamamba::kernels::cpu {

// Columns come in groups of that many, and K is padded to it too.
inline constexpr int64_t kSide = kGroupChannels, kHalf = kSide / 2;
// In int16 each row is scaled to this L2 norm, so by Cauchy–Schwarz no dot product of two rows can overflow 32 bits.
inline constexpr float kRowLength = 32767;

// Two adjacent values of K, for each column of a group.
struct alignas(64) PairRow {
  uint16_t values[kSide][2];
};

// One band of rows against one group of columns. The band goes on to a whole tile, whose extra sums are dropped.
struct BandTask {
  const uint16_t* x;
  const float* row_scales;
  int64_t rows, size_k;
  const PairRow* weight;
  int64_t columns;
  float* out;
  int64_t out_stride;
  bool adds;

  [[nodiscard]] int32_t pair(int64_t row, int64_t k) const {
    int32_t bits = 0;
    std::memcpy(&bits, x + row * size_k + k, sizeof(bits));
    return bits;
  }
  [[nodiscard]] const float* column_scales() const { return reinterpret_cast<const float*>(weight + size_k / 2); }
};

// Each family defines this. It returns the factor that undoes the row's scaling. The size is a multiple of 32.
float round_row(Precision precision, const float* x, int64_t size, uint16_t* to);

// multiply_pairs, with a unit's own function for each task.
void multiply_bands(void (*multiply)(BandTask), const Gemm& op, int64_t first_row, int64_t rows);

}  // namespace dnamamba::kernels::cpu
