// TBB deals out fixed blocks of rows, so results do not depend on the number of threads.
#include "kernels/gemm.hpp"

#include <tbb/parallel_for.h>

#include <span>
#include <vector>

#include "kernels/cpu/bf16_gemm.hpp"
#include "kernels/cpu/packed_b.hpp"

namespace dnamamba::kernels::cpu {
namespace {

constexpr int64_t kTaskRows = 192;

std::optional<Bf16Unit> unit_for(const GemmShape& shape) {
  return shape.precision == Precision::bf16 ? best_bf16_unit() : std::nullopt;
}

// Without a unit for it, bf16 is widened, multiplied in fp32, and narrowed again.
void multiply_rows(const Gemm& op, int64_t first, int64_t rows) {
  if (const auto unit = unit_for(op.shape)) return multiply_pairs(*unit, op, first, rows);
  const int64_t size_k = op.shape.size_k, columns = op.shape.columns;
  const PackedB right{size_k, columns, static_cast<const GroupRow*>(op.packed)};
  std::vector<float> widened(op.shape.precision == Precision::bf16 ? rows * size_k : 0);
  StridedMatrix left{widened.data(), rows, size_k, size_k, 1};
  if (widened.empty()) {
    left.data = static_cast<const float*>(op.x.data) + first * op.x.stride;
    left.row_step = op.x.stride;
  } else {
    for (int64_t row = 0; row < rows; ++row)
      read_floats(Precision::bf16, op.x.data, (first + row) * op.x.stride, size_k, &widened[row * size_k]);
  }

  if (op.out_precision == Precision::fp32)
    return right.multiply(left, static_cast<float*>(op.out.data) + first * op.out.stride, op.out.stride, op.adds);
  std::vector<float> sums(rows * columns);
  right.multiply(left, sums.data(), columns, /*add=*/false);
  for (int64_t row = 0; row < rows; ++row)
    write_floats(Precision::bf16, &sums[row * columns], columns, op.out.data, (first + row) * op.out.stride);
}

}  // namespace

int64_t packed_bytes(const GemmShape& shape) {
  if (unit_for(shape)) return paired_bytes(shape);
  return PackedB::group_rows(shape.size_k, shape.columns) * int64_t{sizeof(GroupRow)};
}

void run(const PackWeight& op, const Launch& /*launch*/) {
  if (unit_for(op.shape)) return pack_pairs(op);
  const auto [precision, size_k, columns] = op.shape;
  const std::span groups(static_cast<GroupRow*>(op.packed), PackedB::group_rows(size_k, columns));
  PackedB::pack({op.weight, size_k, columns, 1, size_k}, groups.data());
  if (precision == Precision::fp32) return;
  for (GroupRow& row : groups) {
    for (float& value : row.values) value = widen(narrow(value));
  }
}

void run(const Gemm& op, const Launch& /*launch*/) {
  tbb::parallel_for(int64_t{0}, op.rows, kTaskRows,
                    [&](int64_t first) { multiply_rows(op, first, std::min(kTaskRows, op.rows - first)); });
}

}  // namespace dnamamba::kernels::cpu
