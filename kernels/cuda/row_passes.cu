#include "kernels/rows/passes.hpp"

namespace dnamamba::kernels::cuda {

DNAMAMBA_INLINE void compute_row(const FieldLookUp& op, int64_t row) {
  float* __restrict__ to = floats_at(op.out, row);
  each_column(op.width, [&](int j) { to[j] = 0; });
  for (int i = 0; i < op.patch; ++i) {
    const int32_t code = op.codes[row * op.patch + i];
    if (op.length.of(code) < op.least_length) continue;
    const float* __restrict__ from = op.table + int64_t{op.row.of(code)} * op.width;
    each_column(op.width, [&](int j) { to[j] += from[j]; });
  }
}

namespace {

constexpr int kRowWarps = 8;

template <class T>
struct TypedSwiGlu : SwiGlu {};

template <class T>
DNAMAMBA_INLINE void compute_row(const TypedSwiGlu<T>& op, int64_t row) {
  const T* __restrict__ x = element<T>(op.x, row, 0);
  T* __restrict__ y = element<T>(op.y, row, 0);
  each_column(op.hidden, [&](int j) {
    y[j] = static_cast<T>(static_cast<float>(x[j]) * silu(static_cast<float>(x[op.hidden + j])));
  });
}

template <class Operation>
__global__ void compute_rows(const __grid_constant__ Operation op, int64_t rows) {
  const int64_t row = int64_t{blockIdx.x} * kRowWarps + threadIdx.y;
  using cuda::compute_row;
  if (row < rows) compute_row(op, row);
}

}  // namespace

template <class Operation>
void for_each_row(const Operation& op, int64_t rows, const Launch& launch) {
  start(compute_rows<Operation>, blocks_for(rows, kRowWarps), dim3(kWarp, kRowWarps), 0, launch, op, rows);
}

void run(const FieldLookUp& op, const Launch& launch) { for_each_row(op, op.rows, launch); }

void run(const SwiGlu& op, const Launch& launch) {
  with_element(op.precision, [&]<class T>(T) { for_each_row(TypedSwiGlu<T>{op}, op.rows, launch); });
}

}  // namespace dnamamba::kernels::cuda
