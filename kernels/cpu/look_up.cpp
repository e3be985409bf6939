#include "kernels/look_up.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "kernels/cpu/row_tasks.hpp"
#include "kernels/row_passes.hpp"

namespace dnamamba::kernels::cpu {
namespace {

// With a constant count, the sums stay in registers. Returns the first column that it leaves.
template <int Count>
int sum_columns(const FieldLookUp& op, int64_t row, int first) {
  for (; first + Count <= op.width; first += Count) {
    std::array<float, Count> sums{};
    for (const int32_t code : std::span(op.codes + row * op.patch, op.patch)) {
      if (op.length.of(code) < op.least_length) continue;
      const float* from = op.table + int64_t{op.row.of(code)} * op.width + first;
#pragma omp simd
      for (int j = 0; j < Count; ++j) sums[j] += from[j];
    }
    std::ranges::copy(sums, static_cast<float*>(op.out.data) + row * op.out.stride + first);
  }
  return first;
}

}  // namespace

void run(const FieldLookUp& op, const Launch& /*launch*/) {
  constexpr int64_t kTaskRows = 512;
  for_each_task(op.rows, kTaskRows, [&](int64_t first, int64_t end) {
    for (int64_t row = first; row < end; ++row) {
      // A large table's rows are seldom in the cache.
      for (int i = 0; row + 1 < op.rows && i < op.patch; ++i)
        __builtin_prefetch(op.table + int64_t{op.row.of(op.codes[(row + 1) * op.patch + i])} * op.width);
      sum_columns<1>(op, row, sum_columns<16>(op, row, 0));
    }
  });
}

void run(const LookUp& op, const Launch& /*launch*/) {
  for (int64_t row = 0; row < op.rows; ++row)
    std::copy_n(op.table + int64_t{op.tokens[row]} * op.width, op.width, op.out + row * op.width);
}

}  // namespace dnamamba::kernels::cpu
