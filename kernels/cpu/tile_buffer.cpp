#include "kernels/cpu/tile_buffer.hpp"

#include <functional>

namespace dnamamba::kernels::cpu {
namespace {

// A constant length lets the compiler turn the usual copy into a few vector moves.
void copy_floats(const float* from, int64_t count, float* to) {
  if (count == kGroupChannels) {
    __builtin_memcpy(to, from, sizeof(GroupRow));
  } else {
    std::copy_n(from, count, to);
  }
}

}  // namespace

void read_floats(Precision precision, const void* from, int64_t offset, int64_t count, float* to) {
  if (precision == Precision::fp32) {
    copy_floats(static_cast<const float*>(from) + offset, count, to);
  } else {
    const uint16_t* first = static_cast<const uint16_t*>(from) + offset;
    std::transform(first, first + count, to, widen);
  }
}

void write_floats(Precision precision, const float* from, int64_t count, void* to, int64_t offset) {
  if (precision == Precision::fp32) {
    copy_floats(from, count, static_cast<float*>(to) + offset);
  } else {
    std::transform(from, from + count, static_cast<uint16_t*>(to) + offset, narrow);
  }
}

void ChannelGroup::load(const Rows& from, int64_t first_row, int rows, GroupRow* to) const {
  for (int t = 0; t < rows; ++t) {
    if (count_ < kGroupChannels) to[t] = {};
    read_floats(precision_, from.data, (first_row + t) * from.stride + first_, count_, to[t] + 0);
  }
}

void ChannelGroup::store(const GroupRow* from, int rows, const Rows& to, int64_t first_row) const {
  for (int t = 0; t < rows; ++t) {
    write_floats(precision_, from[t] + 0, count_, to.data, (first_row + t) * to.stride + first_);
  }
}

void ChannelGroup::load(const float* from, int rows, GroupRow* to) const {
  for (int64_t t = 0; t < rows; ++t) {
    to[t] = {};
    if (from != nullptr) copy_floats(from + t * channels_ + first_, count_, to[t] + 0);
  }
}

void ChannelGroup::store(const GroupRow* from, int rows, float* to) const {
  if (to == nullptr) return;
  for (int64_t t = 0; t < rows; ++t) copy_floats(from[t] + 0, count_, to + t * channels_ + first_);
}

void sum_rows(const float* parts, int64_t rows, int64_t width, float* sums) {
  std::fill_n(sums, width, 0.F);
  for (int64_t row = 0; row < rows; ++row) std::transform(sums, sums + width, parts + row * width, sums, std::plus{});
}

}  // namespace dnamamba::kernels::cpu
