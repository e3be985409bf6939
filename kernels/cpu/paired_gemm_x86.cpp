// The GEMMs of x86-64: int16 in AVX2 or AVX-512 VNNI, and bf16 in AVX-512 or AMX.
#include <asm/prctl.h>
#include <hwy/detect_targets.h>
#include <immintrin.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "kernels/cpu/paired_bands.hpp"
#include "kernels/device/instruction_set.hpp"

namespace dnamamba::kernels::cpu {
namespace {

__attribute__((target("avx2,fma"))) float quantise(const float* x, int64_t size, uint16_t* to) {
  __m256 sums[4] = {};
  for (int64_t k = 0; k < size; k += kSide) {
    for (int64_t i = 0; i < 4; ++i)
      sums[i] = _mm256_fmadd_ps(_mm256_loadu_ps(x + k + 8 * i), _mm256_loadu_ps(x + k + 8 * i), sums[i]);
  }
  const __m256 sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  const __m128 four = _mm256_castps256_ps128(sum) + _mm256_extractf128_ps(sum, 1);
  const float scale = std::sqrt((four[0] + four[2]) + (four[1] + four[3])) / kRowLength;
  const __m256 factor = _mm256_set1_ps(scale > 0 ? 1 / scale : 0);
  for (int64_t k = 0; k < size; k += kHalf) {
    const __m256i both = _mm256_packs_epi32(_mm256_cvtps_epi32(_mm256_loadu_ps(x + k) * factor),
                                            _mm256_cvtps_epi32(_mm256_loadu_ps(x + k + 8) * factor));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to + k), _mm256_permute4x64_epi64(both, 0xd8));
  }
  return scale;
}

__attribute__((target("avx512f,avx512bf16"))) void narrow_row(const float* x, int64_t size, uint16_t* to) {
  for (int64_t k = 0; k < size; k += kSide) {
    const __m512bh both = _mm512_cvtne2ps_pbh(_mm512_loadu_ps(x + k + kHalf), _mm512_loadu_ps(x + k));
    _mm512_storeu_si512(to + k, reinterpret_cast<__m512i>(both));
  }
}

constexpr int64_t kAvx2Rows = 6;
using Words = int32_t __attribute__((vector_size(32)));
using Avx2Sums = Words[kAvx2Rows][4];

// Half of a group's columns take all sixteen registers. Inlined, or left to choose its instructions, GCC spills some.
__attribute__((target("avx2"), noinline)) void sum_half(const BandTask& task, int64_t first, int64_t half,
                                                        Avx2Sums& sums) {
  Words low[kAvx2Rows] = {}, high[kAvx2Rows] = {};
  const auto* weights = reinterpret_cast<const __m256i*>(task.weight) + 2 * half;
  for (int64_t k = 0; k < task.size_k; k += 2, weights += 4) {
    const __m256i left = weights[0], right = weights[1];
#pragma GCC unroll 6
    for (int64_t r = 0; r < kAvx2Rows; ++r) {
      __m256i pair = _mm256_set1_epi32(task.pair(first + r, k)), product;
      asm("vpmaddwd %4, %2, %3; vpaddd %3, %0, %0; vpmaddwd %5, %2, %2; vpaddd %2, %1, %1"
          : "+x"(low[r]), "+x"(high[r]), "+&x"(pair), "=&x"(product)
          : "x"(left), "x"(right));
    }
  }
#pragma GCC unroll 6
  for (int64_t r = 0; r < kAvx2Rows; ++r) {
    sums[r][2 * half] = low[r];
    sums[r][2 * half + 1] = high[r];
  }
}

// For generation, where a tile's other rows would be wasted.
__attribute__((target("avx2"))) void sum_one_row(const BandTask& task, Words (&sums)[4]) {
  Words own[4] = {};
  const auto* weights = reinterpret_cast<const __m256i*>(task.weight);
  for (int64_t k = 0; k < task.size_k; k += 2, weights += 4) {
    const __m256i pair = _mm256_set1_epi32(task.pair(0, k));
#pragma GCC unroll 4
    for (int64_t i = 0; i < 4; ++i) own[i] += reinterpret_cast<Words>(_mm256_madd_epi16(pair, weights[i]));
  }
  std::memcpy(sums, own, sizeof(own));
}

__attribute__((target("avx2,fma"))) void multiply_with_avx2(const BandTask task) {
  Avx2Sums sums;
  const int64_t whole = task.columns / 8;
  for (int64_t first = 0; first < task.rows; first += kAvx2Rows) {
    if (task.rows == 1) {
      sum_one_row(task, sums[0]);
    } else {
      for (int64_t half = 0; half * kHalf < task.columns; ++half) sum_half(task, first, half, sums);
    }
    for (int64_t r = 0; r < std::min(kAvx2Rows, task.rows - first); ++r) {
      const float row_scale = task.row_scales[first + r];
      float* out = task.out + (first + r) * task.out_stride;
      for (int64_t i = 0; i < std::min<int64_t>(4, whole); ++i) {
        const __m256 scale = _mm256_load_ps(task.column_scales() + 8 * i) * row_scale;
        const __m256 before = task.adds ? _mm256_loadu_ps(out + 8 * i) : __m256{};
        _mm256_storeu_ps(out + 8 * i, _mm256_fmadd_ps(__builtin_convertvector(sums[r][i], __m256), scale, before));
      }
      for (int64_t i = 8 * whole; i < task.columns; ++i)
        out[i] = std::fma(static_cast<float>(sums[r][whole][i % 8]), task.column_scales()[i] * row_scale,
                          task.adds ? out[i] : 0);
    }
  }
}

__attribute__((target("avx512f"))) inline void deliver(const BandTask& task, int64_t row, __m512 low, __m512 high) {
  const uint64_t all = (uint64_t{1} << task.columns) - 1;
  for (const int64_t half : {int64_t{0}, kHalf}) {
    float* out = task.out + row * task.out_stride + half;
    const auto present = static_cast<__mmask16>(all >> half);
    const __m512 scale = _mm512_load_ps(task.column_scales() + half) * _mm512_set1_ps(task.row_scales[row]);
    const __m512 before = _mm512_maskz_loadu_ps(task.adds ? present : 0, out);
    _mm512_mask_storeu_ps(out, present, _mm512_fmadd_ps(half == 0 ? low : high, scale, before));
  }
}

// The instruction is written out, so that one target serves both types.
template <Precision Type>
__attribute__((target("avx512f"))) void multiply_with_avx512(const BandTask task) {
  constexpr int64_t kRows = 8;
  for (int64_t first = 0; first < task.rows; first += kRows) {
    __m512 sums[kRows][2] = {};
    for (int64_t k = 0; k < task.size_k; k += 2) {
      const auto* weights = reinterpret_cast<const __m512i*>(task.weight[k / 2].values);
#pragma GCC unroll 8
      for (int64_t r = 0; r < kRows; ++r) {
        const __m512i pair = _mm512_set1_epi32(task.pair(first + r, k));
#pragma GCC unroll 2
        for (int64_t i = 0; i < 2; ++i) {
          // NOLINTNEXTLINE(bugprone-branch-clone): it cannot tell asm statements apart
          if constexpr (Type == Precision::int16) {
            asm("vpdpwssd %2, %1, %0" : "+v"(sums[r][i]) : "v"(pair), "v"(weights[i]));
          } else {
            asm("vdpbf16ps %2, %1, %0" : "+v"(sums[r][i]) : "v"(pair), "v"(weights[i]));
          }
        }
      }
    }
#pragma GCC unroll 8
    for (int64_t r = 0; r < kRows; ++r) {
      if (first + r >= task.rows) break;
      if constexpr (Type == Precision::int16) {
        for (__m512& sum : sums[r]) sum = __builtin_convertvector(reinterpret_cast<__v16si>(sum), __m512);
      }
      deliver(task, first + r, sums[r][0], sums[r][1]);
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
__attribute__((target("avx512f,amx-tile,amx-bf16"))) void multiply_with_amx(const BandTask task) {
  // GCC does not know that its tile loads read memory.
  asm volatile("" : : "r"(task.x) : "memory");
  const int64_t x_bytes = task.size_k * int64_t{sizeof(*task.x)};
  alignas(64) float sums[kSide][kSide];
  for (int64_t first = 0; first < task.rows; first += kSide) {
    const uint16_t* x = task.x + first * task.size_k;
    _tile_zero(0);
    _tile_zero(1);
    _tile_zero(2);
    _tile_zero(3);
    for (int64_t k = 0; k < task.size_k; k += kSide) {
      _tile_loadd(4, x + k, x_bytes);
      _tile_loadd(6, task.weight[k / 2].values, sizeof(PairRow));
      _tile_dpbf16ps(0, 4, 6);
      _tile_loadd(7, task.weight[k / 2].values + kHalf, sizeof(PairRow));
      _tile_dpbf16ps(1, 4, 7);
      _tile_loadd(5, x + kHalf * task.size_k + k, x_bytes);
      _tile_dpbf16ps(2, 5, 6);
      _tile_dpbf16ps(3, 5, 7);
    }
    _tile_stored(0, sums[0], sizeof(sums[0]));
    _tile_stored(1, sums[0] + kHalf, sizeof(sums[0]));
    _tile_stored(2, sums[kHalf], sizeof(sums[0]));
    _tile_stored(3, sums[kHalf] + kHalf, sizeof(sums[0]));
    asm volatile("" : : "r"(sums) : "memory");
    for (int64_t r = 0; r < std::min(kSide, task.rows - first); ++r)
      deliver(task, first + r, _mm512_load_ps(sums[r]), _mm512_load_ps(sums[r] + kHalf));
  }
}

// In the order of PairUnit.
constexpr std::array kMultipliers{multiply_with_amx, multiply_with_avx512<Precision::bf16>,
                                  multiply_with_avx512<Precision::int16>, multiply_with_avx2};

}  // namespace

bool has_unit(PairUnit unit) {
  if (unit == PairUnit::neon_int16) return false;
  if (unit == PairUnit::avx2_int16) return chosen_target() <= HWY_AVX2;
  if (chosen_target() > HWY_AVX3) return false;
  if (unit == PairUnit::avx512_int16) return __builtin_cpu_supports("avx512vnni");
  if (unit == PairUnit::avx512_bf16) return __builtin_cpu_supports("avx512bf16");
  constexpr int kTileData = 18;
  static const bool has_amx = __builtin_cpu_supports("avx512bf16") && __builtin_cpu_supports("amx-bf16") &&
                              syscall(SYS_arch_prctl, ARCH_REQ_XCOMP_PERM, kTileData) == 0;
  return has_amx;
}

float round_row(Precision precision, const float* x, int64_t size, uint16_t* to) {
  if (precision == Precision::int16) return quantise(x, size, to);
  narrow_row(x, size, to);
  return 1;
}

void multiply_pairs(PairUnit unit, const Gemm& op, int64_t first_row, int64_t rows) {
  // The int32 sums of int16 are exact, so every instruction set gives the same.
  if (rows == 1 && unit == PairUnit::avx512_int16) unit = PairUnit::avx2_int16;
  std::optional<AmxTiles> tiles;
  if (unit == PairUnit::amx_bf16) tiles.emplace();
  multiply_bands(kMultipliers[static_cast<size_t>(unit)], op, first_row, rows);
}

}  // namespace dnamamba::kernels::cpu
