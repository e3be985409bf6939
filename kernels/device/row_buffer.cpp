#include "kernels/device/row_buffer.hpp"

#include <functional>
#include <type_traits>

#include "kernels/packing.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/device/row_buffer.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace dnamamba::kernels::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// A constant length lets the compiler turn the usual row into a few vector instructions.
template <class From, class To>
HWY_INLINE void convert_rows(const From* HWY_RESTRICT from, int64_t from_stride, int64_t rows, int64_t count,
                             To* HWY_RESTRICT to, int64_t to_stride) {
  const auto convert = [](From value) {
    if constexpr (std::is_same_v<From, To>) {
      return value;
    } else if constexpr (std::is_same_v<To, float>) {
      return widen(value);
    } else {
      return narrow(value);
    }
  };
  for (int64_t row = 0; row < rows; ++row, from += from_stride, to += to_stride) {
    int64_t done = 0;
    for (; done + kGroupChannels <= count; done += kGroupChannels) {
      if constexpr (std::is_same_v<From, To>) {
        // As a plain loop this would become a call to memmove.
        const hn::CappedTag<float, kGroupChannels> floats;
        for (size_t i = 0; i < kGroupChannels; i += hn::Lanes(floats))
          hn::StoreU(hn::LoadU(floats, from + done + i), floats, to + done + i);
      } else {
        for (int i = 0; i < kGroupChannels; ++i) to[done + i] = convert(from[done + i]);
      }
    }
    for (; done < count; ++done) to[done] = convert(from[done]);
  }
}

// The floats are GroupRows, if there is more than one row.
void read_rows(Precision precision, const void* from, int64_t offset, int64_t stride, int64_t rows, int64_t count,
               float* to) {
  if (precision == Precision::fp32)
    return convert_rows(static_cast<const float*>(from) + offset, stride, rows, count, to, kGroupChannels);
  convert_rows(static_cast<const uint16_t*>(from) + offset, stride, rows, count, to, kGroupChannels);
}

void write_rows(Precision precision, const float* from, int64_t rows, int64_t count, void* to, int64_t offset,
                int64_t stride) {
  if (precision == Precision::fp32)
    return convert_rows(from, kGroupChannels, rows, count, static_cast<float*>(to) + offset, stride);
  convert_rows(from, kGroupChannels, rows, count, static_cast<uint16_t*>(to) + offset, stride);
}

}  // namespace
}  // namespace dnamamba::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dnamamba::kernels::cpu {

HWY_EXPORT(read_rows);
HWY_EXPORT(write_rows);

// Not inline: GCC drops calls to a function that it can see only prefetches.
void prefetch_sub_chunk(Precision precision, const Rows& from, int64_t first_row, int first_column, int columns) {
  constexpr int64_t kLineBytes = 64;
  const int64_t size = precision == Precision::fp32 ? 4 : 2;
  const char* row = static_cast<const char*>(from.data) + (first_row * from.stride + first_column) * size;
  for (int t = 0; t < kSubChunkRows; ++t, row += from.stride * size) {
    for (int64_t at = 0; at < columns * size; at += kLineBytes) __builtin_prefetch(row + at, 0, 2);
  }
}

void read_floats(Precision precision, const void* from, int64_t offset, int64_t count, float* to) {
  HWY_DYNAMIC_DISPATCH(read_rows)(precision, from, offset, 0, 1, count, to);
}

void write_floats(Precision precision, const float* from, int64_t count, void* to, int64_t offset) {
  HWY_DYNAMIC_DISPATCH(write_rows)(precision, from, 1, count, to, offset, 0);
}

void ChannelGroup::load(const Rows& from, int64_t first_row, int rows, GroupRow* to) const {
  if (count_ < kGroupChannels) std::fill_n(to, rows, GroupRow());
  HWY_DYNAMIC_DISPATCH(read_rows)
  (precision_, from.data, first_row * from.stride + first_, from.stride, rows, count_, reinterpret_cast<float*>(to));
}

void ChannelGroup::store(const GroupRow* from, int rows, const Rows& to, int64_t first_row) const {
  HWY_DYNAMIC_DISPATCH(write_rows)
  (precision_, reinterpret_cast<const float*>(from), rows, count_, to.data, first_row * to.stride + first_, to.stride);
}

void ChannelGroup::load(const float* from, int rows, GroupRow* to) const {
  if (from == nullptr || count_ < kGroupChannels) std::fill_n(to, rows, GroupRow());
  if (from == nullptr) return;
  HWY_DYNAMIC_DISPATCH(read_rows)(Precision::fp32, from, first_, channels_, rows, count_, reinterpret_cast<float*>(to));
}

void ChannelGroup::store(const GroupRow* from, int rows, float* to) const {
  if (to == nullptr) return;
  HWY_DYNAMIC_DISPATCH(write_rows)(Precision::fp32, reinterpret_cast<const float*>(from), rows, count_, to, first_,
                                   channels_);
}

void sum_rows(const float* parts, int64_t rows, int64_t width, float* sums) {
  std::fill_n(sums, width, 0.F);
  for (int64_t row = 0; row < rows; ++row) std::transform(sums, sums + width, parts + row * width, sums, std::plus{});
}

}  // namespace dnamamba::kernels::cpu
#endif
