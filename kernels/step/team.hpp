// A step of one sequence is a series of loops. On a GPU, a block's threads share out each loop and wait for one
// another at its end. On a CPU, one thread runs them.
//
//   each(count, body)                  body(i)
//   sums(count, length, term, done)    done(i, Σ_j term(i, j)), in a fixed order
#pragma once

#include <cmath>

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
#pragma unroll
      for (int distance = kWarp / 2; distance > 0; distance /= 2)
        partial[i] += __shfl_xor_sync(kAllLanes, partial[i], distance);
      if (lane == i) own = partial[i];
    }
    if (lane < kAtOnce && first + lane < count) done(first + lane, own);
  }
  __syncthreads();
}

#else

template <class Body>
void each(int count, const Body& body) {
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

inline float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }
inline float silu(float x) { return x * sigmoid(x); }
inline float softplus(float x) { return x > 20 ? x : std::log1p(std::exp(x)); }

#endif

// Calls body(row, column), with adjacent columns side by side.
template <class Body>
DNAMAMBA_INLINE void each(int rows, int columns, const Body& body) {
#ifdef __CUDACC__
  each(rows * columns, [&](int i) { body(i / columns, i % columns); });
#else
  each(rows, [&](int row) { each(columns, [&](int column) { body(row, column); }); });
#endif
}

}  // namespace dnamamba::kernels::DNAMAMBA_BACK_END
