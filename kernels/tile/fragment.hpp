// The operations on fragments that the SSD kernels are written in. Each back end gives these, beside the arithmetic of
// values.hpp:
//
//   row_index, column_index      0 to 15
//   row_channel                  the channel of each row, in a fragment whose rows were a loaded fragment's columns
//   row_sums                     of an MmaFragment or a PerColumn
//   RowDots                      gathers each row's Σ a·b over many fragments
//   fold_rows(x, period)         gives each row the sum of all rows whose index is the same modulo the period
//   as_columns, as_rows          turn a PerRow into a PerColumn, and back
//   exp_of, sigmoid, softplus, inverse, inverse_root
//   tanh_of, cos_and_sin         as precise as an Operand<Terms> needs
//   load, store                  the i-th 16 columns of a View; load_column and store_column take its first
//   load_row                     the same of one row of floats
//   fetch                        starts a load, and leaves it as it lay in memory until values() or an Operand
//   prefetch                     a hint, for a View's first 128 bytes
//   Operand<Terms>               a fragment ready for GEMMs, precise to at least 8 bits a term
//   add_dots(sum, a, b)          sum += a·bᵀ
//   Scratch                      numbered fragments in memory, in a layout of the back end's own
//   run_tasks                    calls task(index, scratch) for each index, in any order; see Home for the scratch
#pragma once

#ifdef __CUDACC__
#include "kernels/device/sum_rows.cuh"
#include "kernels/tile/cuda_fragment.cuh"
#else
#include "kernels/tile/cpu_fragment.hpp"
#endif

namespace dnamamba::kernels::DNAMAMBA_BACK_END {

// Three bf16 terms hold all of a float's mantissa.
inline constexpr int kExact = 3;

// a·bᵀ
template <int A, int B>
DNAMAMBA_INLINE MmaFragment dots(const Operand<A>& a, const Operand<B>& b) {
  MmaFragment sum{};
  add_dots(sum, a, b);
  return sum;
}

DNAMAMBA_INLINE PerColumn column_sums(const MmaFragment& x) {
  const MmaFragment folded = fold_rows(x, 1);
  PerColumn sums;
  DNAMAMBA_UNROLLED
  for (int column = 0; column < kOwnColumns; ++column) sums.at[0][column] = folded.at[0][column];
  return sums;
}

DNAMAMBA_INLINE float total(const PerRow& x) { return fold_rows(x, 1).at[0][0]; }
DNAMAMBA_INLINE float total(const PerColumn& x) { return row_sums(x).at[0][0]; }

DNAMAMBA_INLINE MmaFragment on_diagonal(const auto& x) { return only(equal(row_index(), column_index()), x); }
DNAMAMBA_INLINE MmaFragment identity() { return on_diagonal(1.F); }

// x·sigmoid(x), and its gradient.
template <int Terms>
struct Silu {
  MmaFragment x, share;

  DNAMAMBA_INLINE explicit Silu(const MmaFragment& input) : x(input) {
    if constexpr (Terms == 1) {
      share = multiply_add(tanh_of<Terms>(0.5F * input), 0.5F, 0.5F);
    } else {
      share = sigmoid(input);
    }
  }

  [[nodiscard]] DNAMAMBA_INLINE MmaFragment value() const { return x * share; }
  [[nodiscard]] DNAMAMBA_INLINE MmaFragment gradient() const {
    return map([](float input, float s) { return s * (1 + input * (1 - s)); }, x, share);
  }
};

}  // namespace dnamamba::kernels::DNAMAMBA_BACK_END
