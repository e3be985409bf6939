// The GEMM of kernels/gemm.hpp. TBB deals out fixed blocks of rows, so results do not depend on the number of threads.
#include "kernels/gemm.hpp"

#include <span>
#include <vector>

#include "kernels/cpu/packed_b.hpp"
#include "kernels/cpu/paired_gemm.hpp"
#include "kernels/cpu/row_tasks.hpp"

namespace dnamamba::kernels::cpu {
namespace {

constexpr int64_t kTaskRows = 192;

float as_bf16(float value) { return widen(narrow(value)); }

// Without instructions for it, bf16 is multiplied in fp32, and int16 is not even rounded.
void multiply_rows(const Gemm& op, int64_t first, int64_t rows) {
  if (const auto unit = best_unit(op.shape.precision)) return multiply_pairs(*unit, op, first, rows);
  const int64_t size_k = op.shape.size_k;
  StridedMatrix left{static_cast<const float*>(op.x.data) + first * op.x.stride, rows, size_k, op.x.stride, 1};
  std::vector<float> rounded(op.shape.precision == Precision::bf16 ? rows * size_k : 0);
  if (!rounded.empty()) {
    for (int64_t row = 0; row < rows; ++row)
      std::transform(left.data + row * left.row_step, left.data + row * left.row_step + size_k, &rounded[row * size_k],
                     as_bf16);
    left = {rounded.data(), rows, size_k, size_k, 1};
  }
  PackedB{size_k, op.shape.columns, static_cast<const GroupRow*>(op.packed)}.multiply(
      left, static_cast<float*>(op.out.data) + first * op.out.stride, op.out.stride, op.adds);
}

}  // namespace

int64_t packed_bytes(const GemmShape& shape) {
  if (best_unit(shape.precision)) return paired_bytes(shape);
  return PackedB::group_rows(shape.size_k, shape.columns) * int64_t{sizeof(GroupRow)};
}

void run(const PackWeight& op, const Launch& /*launch*/) {
  if (best_unit(op.shape.precision)) return pack_pairs(op);
  const auto [precision, size_k, columns] = op.shape;
  const std::span groups(static_cast<GroupRow*>(op.packed), PackedB::group_rows(size_k, columns));
  PackedB::pack({op.weight, size_k, columns, 1, size_k}, groups.data());
  if (precision != Precision::bf16) return;
  for (GroupRow& row : groups) {
    for (float& value : row.values) value = as_bf16(value);
  }
}

void run(const Gemm& op, const Launch& /*launch*/) {
  for_each_task(op.rows, kTaskRows, [&](int64_t first, int64_t end) { multiply_rows(op, first, end - first); });
}

}  // namespace dnamamba::kernels::cpu
