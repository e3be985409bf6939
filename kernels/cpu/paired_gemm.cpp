#include "kernels/cpu/bf16_gemm.hpp"

#include <asm/prctl.h>
#include <hwy/detect_targets.h>
#include <immintrin.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>
#include <vector>

#include "kernels/device/instruction_set.hpp"
#include "kernels/device/row_buffer.hpp"

namespace dnamamba::kernels::cpu {
namespace {

// A tile of the output is that many rows and columns, and K is padded to it too.
constexpr int64_t kSide = kGroupChannels, kHalf = kSide / 2;

// Two adjacent values of K, for each column of a group.
struct alignas(64) PairRow {
  uint16_t values[kSide][2];
};

using SumTile = GroupRow[kSide];

int64_t padded_k(const GemmShape& shape) { return ceil_div(shape.size_k, kSide) * kSide; }

// `x` has kSide rows of `size_k` values.
__attribute__((target("avx512f,avx512bf16"))) void multiply_with_avx512(const uint16_t* x, int64_t rows, int64_t size_k,
                                                                        const PairRow* weight, SumTile& sums) {
  constexpr int64_t kRows = 8;
  for (int64_t first = 0; first < rows; first += kRows) {
    __m512 low[kRows] = {}, high[kRows] = {};
    for (int64_t k = 0; k < size_k; k += 2) {
      const auto left = reinterpret_cast<__m512bh>(_mm512_load_si512(weight[k / 2].values));
      const auto right = reinterpret_cast<__m512bh>(_mm512_load_si512(weight[k / 2].values + kHalf));
#pragma GCC unroll 8
      for (int64_t r = 0; r < kRows; ++r) {
        int32_t bits = 0;
        std::memcpy(&bits, x + (first + r) * size_k + k, sizeof(bits));
        const auto pair = reinterpret_cast<__m512bh>(_mm512_set1_epi32(bits));
        low[r] = _mm512_dpbf16_ps(low[r], pair, left);
        high[r] = _mm512_dpbf16_ps(high[r], pair, right);
      }
    }
#pragma GCC unroll 8
    for (int64_t r = 0; r < kRows; ++r) {
      _mm512_store_ps(sums[first + r] + 0, low[r]);
      _mm512_store_ps(sums[first + r] + kHalf, high[r]);
    }
  }
}

// While it lives, the thread's eight tile registers each hold 16 rows of 64 bytes.
struct AmxTiles {
  __attribute__((target("amx-tile"))) AmxTiles() {
    static constexpr struct alignas(64) {
      uint8_t palette = 1, unused[15] = {};
      uint16_t row_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
      uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
    } kConfig{};
    _tile_loadconfig(&kConfig);
  }
  AmxTiles(const AmxTiles&) = delete;
  AmxTiles& operator=(const AmxTiles&) = delete;
  __attribute__((target("amx-tile"))) ~AmxTiles() { _tile_release(); }
};

// Registers 0 to 3 are the four quarters of the sums, 4 and 5 are x, and 6 and 7 the weight.
__attribute__((target("amx-tile,amx-bf16"))) void multiply_with_amx(const uint16_t* x, int64_t size_k,
                                                                    const PairRow* weight, SumTile& sums) {
  // GCC does not know that its tile loads read memory.
  asm volatile("" : : "r"(x) : "memory");
  const int64_t x_bytes = size_k * int64_t{sizeof(*x)};
  _tile_zero(0);
  _tile_zero(1);
  _tile_zero(2);
  _tile_zero(3);
  for (int64_t k = 0; k < size_k; k += kSide) {
    _tile_loadd(4, x + k, x_bytes);
    _tile_loadd(6, weight[k / 2].values, sizeof(PairRow));
    _tile_dpbf16ps(0, 4, 6);
    _tile_loadd(7, weight[k / 2].values + kHalf, sizeof(PairRow));
    _tile_dpbf16ps(1, 4, 7);
    _tile_loadd(5, x + kHalf * size_k + k, x_bytes);
    _tile_dpbf16ps(2, 5, 6);
    _tile_dpbf16ps(3, 5, 7);
  }
  _tile_stored(0, sums[0] + 0, sizeof(GroupRow));
  _tile_stored(1, sums[0] + kHalf, sizeof(GroupRow));
  _tile_stored(2, sums[kHalf] + 0, sizeof(GroupRow));
  _tile_stored(3, sums[kHalf] + kHalf, sizeof(GroupRow));
}

// Every processor with AMX has these instructions too.
__attribute__((target("avx512f,avx512bw,avx512bf16"))) void deliver(const SumTile& sums, const Gemm& op,
                                                                    int64_t first_row, int64_t rows,
                                                                    int64_t first_column) {
  const auto mask = static_cast<__mmask32>((uint64_t{1} << std::min(kSide, op.shape.columns - first_column)) - 1);
  for (int64_t r = 0; r < rows; ++r) {
    const int64_t at = (first_row + r) * op.out.stride + first_column;
    if (op.out_precision == Precision::bf16) {
      const __m512bh narrowed = _mm512_cvtne2ps_pbh(_mm512_load_ps(sums[r] + kHalf), _mm512_load_ps(sums[r] + 0));
      _mm512_mask_storeu_epi16(static_cast<uint16_t*>(op.out.data) + at, mask, reinterpret_cast<__m512i>(narrowed));
      continue;
    }
    for (const int64_t half : {int64_t{0}, kHalf}) {
      float* out = static_cast<float*>(op.out.data) + at + half;
      const auto present = static_cast<__mmask16>(mask >> half);
      _mm512_mask_storeu_ps(out, present,
                            _mm512_load_ps(sums[r] + half) + _mm512_maskz_loadu_ps(op.adds ? present : 0, out));
    }
  }
}

}  // namespace

bool has_unit(Bf16Unit unit) {
  if (chosen_target() > HWY_AVX3 || !__builtin_cpu_supports("avx512bf16")) return false;
  if (unit == Bf16Unit::avx512) return true;
  constexpr int kTileData = 18;
  static const bool has_amx =
      __builtin_cpu_supports("amx-bf16") && syscall(SYS_arch_prctl, ARCH_REQ_XCOMP_PERM, kTileData) == 0;
  return has_amx;
}

std::optional<Bf16Unit> best_bf16_unit() {
  for (const Bf16Unit unit : {Bf16Unit::amx, Bf16Unit::avx512}) {
    if (has_unit(unit)) return unit;
  }
  return std::nullopt;
}

int64_t paired_bytes(const GemmShape& shape) {
  return ceil_div(shape.columns, kSide) * padded_k(shape) / 2 * int64_t{sizeof(PairRow)};
}

void pack_pairs(const PackWeight& op) {
  std::memset(op.packed, 0, paired_bytes(op.shape));
  for (int64_t column = 0; column < op.shape.columns; ++column) {
    PairRow* group = static_cast<PairRow*>(op.packed) + column / kSide * padded_k(op.shape) / 2;
    for (int64_t k = 0; k < op.shape.size_k; ++k)
      group[k / 2].values[column % kSide][k % 2] = narrow(op.weight[column * op.shape.size_k + k]);
  }
}

void multiply_pairs(Bf16Unit unit, const Gemm& op, int64_t first_row, int64_t rows) {
  const int64_t size_k = padded_k(op.shape);
  // As PairRows only to be aligned.
  std::vector<PairRow> memory(size_k / 2);
  auto* band = reinterpret_cast<uint16_t*>(memory.data());
  std::optional<AmxTiles> tiles;
  if (unit == Bf16Unit::amx) tiles.emplace();
  SumTile sums;
  for (int64_t row = first_row; row < first_row + rows; row += kSide) {
    const int64_t count = std::min(kSide, first_row + rows - row);
    for (int64_t r = 0; r < count; ++r)
      std::copy_n(static_cast<const uint16_t*>(op.x.data) + (row + r) * op.x.stride, op.shape.size_k,
                  band + r * size_k);
    for (int64_t column = 0; column < op.shape.columns; column += kSide) {
      const PairRow* group = static_cast<const PairRow*>(op.packed) + column / kSide * size_k / 2;
      tiles ? multiply_with_amx(band, size_k, group, sums) : multiply_with_avx512(band, count, size_k, group, sums);
      deliver(sums, op, row, count, column);
    }
  }
}

}  // namespace dnamamba::kernels::cpu
