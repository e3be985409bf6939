#include "kernels/cpu/packed_b.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/packed_b.cpp"
#include <hwy/foreach_target.h>

#include "kernels/device/simd_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dnamamba::kernels::cpu::HWY_NAMESPACE {
namespace {

// Two vectors of sums for each row stay in registers.
constexpr int64_t kRows = kHasManyRegisters ? 8 : 6;

// Rows past the last repeat it.
HWY_INLINE void multiply_tile(const StridedMatrix& left, int64_t first_row, const GroupRow* group, size_t lane,
                              GroupRow (&tile)[kRows]) {
  const float* rows[kRows];
  Vec low[kRows], high[kRows];
  for (int64_t r = 0; r < kRows; ++r) {
    rows[r] = left.data + std::min(first_row + r, left.rows - 1) * left.row_step;
    low[r] = high[r] = splat(0);
  }
  for (int64_t k = 0, at = 0; k < left.columns; ++k, at += left.column_step) {
    const Vec right_low = load(group[k] + lane), right_high = load(group[k] + (lane + lanes()));
#pragma GCC unroll 8
    for (int64_t r = 0; r < kRows; ++r) {
      const Vec x = splat(rows[r][at]);
      low[r] = hn::MulAdd(x, right_low, low[r]);
      high[r] = hn::MulAdd(x, right_high, high[r]);
    }
  }
  for (int64_t r = 0; r < kRows; ++r) {
    store(low[r], tile[r] + lane);
    store(high[r], tile[r] + (lane + lanes()));
  }
}

HWY_INLINE void deliver(const GroupRow& sums, size_t count, bool add, float* out) {
  size_t i = 0;
  // The constant bound lets the compiler unroll this, where it would call memmove.
  for (; i < kGroupChannels && i + lanes() <= count; i += lanes())
    hn::StoreU(add ? load(sums + i) + hn::LoadU(Floats(), out + i) : load(sums + i), Floats(), out + i);
  for (; i < count; ++i) out[i] = add ? sums.values[i] + out[i] : sums.values[i];
}

void multiply_group(const StridedMatrix& left, const GroupRow* group, size_t columns, float* out, int64_t out_row_step,
                    bool add) {
  GroupRow tile[kRows];
  for (int64_t first = 0; first < left.rows; first += kRows) {
    // These lines arrive while their sums are being made.
    for (int64_t r = 0; r < kRows; ++r) {
      for (const size_t column : {size_t{0}, columns / 2, columns - 1})
        __builtin_prefetch(out + (first + r) * out_row_step + column);
    }
    for (size_t lane = 0; lane < columns; lane += 2 * lanes()) multiply_tile(left, first, group, lane, tile);
    for (int64_t r = 0; r < std::min(kRows, left.rows - first); ++r)
      deliver(tile[r], columns, add, out + (first + r) * out_row_step);
  }
}

}  // namespace
}  // namespace dnamamba::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dnamamba::kernels::cpu {

HWY_EXPORT(multiply_group);

PackedB PackedB::pack(const StridedMatrix& right, GroupRow* memory) {
  GroupRow* to = memory;
  for (int64_t first = 0; first < right.columns; first += kGroupChannels) {
    const int64_t count = std::min<int64_t>(kGroupChannels, right.columns - first);
    for (int64_t k = 0; k < right.rows; ++k, ++to) {
      const float* from = right.data + k * right.row_step + first * right.column_step;
      if (count == kGroupChannels && right.column_step == 1) {
        std::copy_n(from, kGroupChannels, to->values.begin());
        continue;
      }
      *to = {};
      for (int64_t column = 0; column < count; ++column) to->values[column] = from[column * right.column_step];
    }
  }
  return {right.rows, right.columns, memory};
}

void PackedB::multiply(const StridedMatrix& left, float* out, int64_t out_row_step, bool add) const {
  // So many rows of both sides stay in cache while the groups go by.
  constexpr int64_t kBandRows = 48;
  for (int64_t row = 0; row < left.rows; row += kBandRows) {
    StridedMatrix band = left;
    band.data += row * left.row_step;
    band.rows = std::min(kBandRows, left.rows - row);
    for (int64_t first = 0; first < columns; first += kGroupChannels) {
      HWY_DYNAMIC_DISPATCH(multiply_group)
      (band, groups + first / kGroupChannels * size_k, std::min<int64_t>(kGroupChannels, columns - first),
       out + row * out_row_step + first, out_row_step, add);
    }
  }
}

}  // namespace dnamamba::kernels::cpu
#endif
