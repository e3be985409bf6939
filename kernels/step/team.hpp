// A step of one sequence is a series of loops. On a GPU, a block's threads share out each loop and wait for one
// another at its end. On a CPU, one thread runs them.
//
//   each(count, body)                  body(i)
//   sums(count, length, term, done)    done(i, Σ_j term(i, j)), in a fixed order
//   multiply(matrix, rows, columns, x, done)    done(i, row i of matrix·x)
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "kernels/device/exp2_series.hpp"
#include "kernels/device/portable.hpp"
#ifdef __CUDACC__
#include "kernels/device/cuda_common.cuh"
#endif

namespace dnamamba::kernels::DNAMAMBA_BACK_END {

#ifdef __CUDACC__

inline constexpr int kTeamThreads = 1024;

template <class Body>
DNAMAMBA_INLINE void each(int count, const Body& body) {
  for (int i = static_cast<int>(threadIdx.x); i < count; i += kTeamThreads) body(i);
  __syncthreads();
}

// A warp takes four sums at once, to have more loads in flight.
template <class Term, class Done>
DNAMAMBA_INLINE void sums(int count, int length, const Term& term, const Done& done) {
  constexpr int kAtOnce = 4;
  const int lane = static_cast<int>(threadIdx.x) % kWarp;
  for (int first = static_cast<int>(threadIdx.x) / kWarp * kAtOnce; first < count;
       first += kTeamThreads / kWarp * kAtOnce) {
    float partial[kAtOnce] = {};
#pragma unroll 4
    for (int j = lane; j < length; j += kWarp) {
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) partial[i] += term(min(first + i, count - 1), j);
    }
    float own = 0;
#pragma unroll
    for (int i = 0; i < kAtOnce; ++i) {
      const float sum = warp_sum(partial[i]);
      if (lane == i) own = sum;
    }
    if (lane < kAtOnce && first + lane < count) done(first + lane, own);
  }
  __syncthreads();
}

template <class Done>
DNAMAMBA_INLINE void multiply(const float* matrix, int rows, int columns, const float* x, const Done& done) {
  sums(rows, columns, [=](int row, int j) { return matrix[int64_t{row} * columns + j] * x[j]; }, done);
}

#else

template <class Body>
void each(int count, const Body& body) {
#pragma omp simd
  for (int i = 0; i < count; ++i) body(i);
}

template <class Term, class Done>
void sums(int count, int length, const Term& term, const Done& done) {
  for (int i = 0; i < count; ++i) {
    float sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(16)
    for (int j = 0; j < length; ++j) sum += term(i, j);
    done(i, sum);
  }
}

// Eight floats at any address.
using Eight = float __attribute__((vector_size(32), aligned(4), may_alias));

inline const Eight& eight_at(const float* first) { return *reinterpret_cast<const Eight*>(first); }
inline float sum_of(const Eight& x) { return ((x[0] + x[4]) + (x[2] + x[6])) + ((x[1] + x[5]) + (x[3] + x[7])); }

template <class Done>
void multiply(const float* matrix, int rows, int columns, const float* x, const Done& done) {
  for (int row = 0; row < rows; ++row, matrix += columns) {
    Eight even{}, odd{};
    int j = 0;
    for (; j + 16 <= columns; j += 16) {
      even += eight_at(matrix + j) * eight_at(x + j);
      odd += eight_at(matrix + j + 8) * eight_at(x + j + 8);
    }
    float sum = sum_of(even + odd);
    for (; j < columns; ++j) sum += matrix[j] * x[j];
    done(row, sum);
  }
}

// To a relative error of 2e-7 where it matters. Unlike the library's, loops can take it in vectors.
inline float sigmoid(float x) {
  constexpr float kRounder = 0x1.8p23F;  // adding it leaves the nearest integer in the low bits
  const float power = -std::numbers::log2e_v<float> * x, bounded = power < -100 ? -100 : power > 100 ? 100 : power;
  const float shifted = bounded + kRounder, f = bounded - (shifted - kRounder);
  float series = 0;
  for (const float term : kExp2Terms) series = series * f + term;
  return 1 / (1 + series * std::bit_cast<float>((std::bit_cast<uint32_t>(shifted) + 127U) << 23U));
}

inline float silu(float x) { return x * sigmoid(x); }
inline float softplus(float x) { return x > 20 ? x : std::log1p(std::exp(x)); }

#endif

// Calls body(row, column), with adjacent columns side by side.
template <class Body>
DNAMAMBA_INLINE void each(int rows, int columns, const Body& body) {
#ifdef __CUDACC__
  each(rows * columns, [&](int i) { body(i / columns, i % columns); });
#else
  for (int row = 0; row < rows; ++row) each(columns, [&](int column) { body(row, column); });
#endif
}

}  // namespace dnamamba::kernels::DNAMAMBA_BACK_END
