// The int16 GEMM in NEON. It rounds and scales in the order that x86-64 does, and so gives the same bits.
#include <arm_neon.h>

#include "kernels/cpu/paired_bands.hpp"

namespace dnamamba::kernels::cpu {
namespace {

constexpr int64_t kLanes = 4, kHalfVectors = kHalf / kLanes, kNeonRows = 4;

// The sums of so many rows and half of a group's columns stay in registers.
template <int64_t Rows>
void sum_half(const BandTask& task, int64_t first, int64_t column, int32_t (&sums)[Rows][kSide]) {
  int32x4_t own[Rows][kHalfVectors] = {};
  for (int64_t k = 0; k < task.size_k; k += 2) {
#pragma GCC unroll 2
    for (int64_t i = 0; i < kHalfVectors; i += 2) {
      // This load takes eight columns' pairs apart.
      const auto [even, odd] =
          vld2q_s16(reinterpret_cast<const int16_t*>(task.weight[k / 2].values[column + i * kLanes])).val;
#pragma GCC unroll 4
      for (int64_t r = 0; r < Rows; ++r) {
        const int16x4_t pair = vreinterpret_s16_s32(vdup_n_s32(task.pair(first + r, k)));
        own[r][i] = vmlal_lane_s16(vmlal_lane_s16(own[r][i], vget_low_s16(even), pair, 0), vget_low_s16(odd), pair, 1);
        own[r][i + 1] = vmlal_high_lane_s16(vmlal_high_lane_s16(own[r][i + 1], even, pair, 0), odd, pair, 1);
      }
    }
  }
#pragma GCC unroll 4
  for (int64_t r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < kHalfVectors; ++i) vst1q_s32(sums[r] + column + i * kLanes, own[r][i]);
  }
}

void deliver(const BandTask& task, int64_t row, const int32_t* sums) {
  const float row_scale = task.row_scales[row], *scales = task.column_scales();
  float* out = task.out + row * task.out_stride;
  int64_t i = 0;
  for (; i + kLanes <= task.columns; i += kLanes) {
    const float32x4_t before = task.adds ? vld1q_f32(out + i) : float32x4_t{};
    vst1q_f32(out + i, vfmaq_f32(before, vcvtq_f32_s32(vld1q_s32(sums + i)), vld1q_f32(scales + i) * row_scale));
  }
  for (; i < task.columns; ++i)
    out[i] = std::fma(static_cast<float>(sums[i]), scales[i] * row_scale, task.adds ? out[i] : 0);
}

template <int64_t Rows>
void multiply_with_neon(const BandTask task) {
  int32_t sums[Rows][kSide];
  for (int64_t first = 0; first < task.rows; first += Rows) {
    for (int64_t column = 0; column < task.columns; column += kHalf) sum_half(task, first, column, sums);
    for (int64_t r = 0; r < std::min(Rows, task.rows - first); ++r) deliver(task, first + r, sums[r]);
  }
}

}  // namespace

bool has_unit(PairUnit unit) { return unit == PairUnit::neon_int16; }

float round_row(Precision /*precision*/, const float* x, int64_t size, uint16_t* to) {
  float32x4_t sums[kSide / kLanes] = {};
  for (int64_t k = 0; k < size; k += kSide) {
    for (int64_t i = 0; i < kSide / kLanes; ++i)
      sums[i] = vfmaq_f32(sums[i], vld1q_f32(x + k + i * kLanes), vld1q_f32(x + k + i * kLanes));
  }
  const float32x4_t four = ((sums[0] + sums[2]) + (sums[4] + sums[6])) + ((sums[1] + sums[3]) + (sums[5] + sums[7]));
  const float scale = std::sqrt((four[0] + four[2]) + (four[1] + four[3])) / kRowLength;
  const float factor = scale > 0 ? 1 / scale : 0;
  for (int64_t k = 0; k < size; k += kLanes)
    vst1_u16(to + k, vreinterpret_u16_s16(vqmovn_s32(vcvtnq_s32_f32(vld1q_f32(x + k) * factor))));
  return scale;
}

void multiply_pairs(PairUnit /*unit*/, const Gemm& op, int64_t first_row, int64_t rows) {
  // In generation a tile's other rows would be wasted.
  multiply_bands(rows == 1 ? multiply_with_neon<1> : multiply_with_neon<kNeonRows>, op, first_row, rows);
}

}  // namespace dnamamba::kernels::cpu
