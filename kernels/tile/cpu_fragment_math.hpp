// The work on fragments of 16 × 16 floats that is worth each processor's own SIMD instructions.
#pragma once

#include <cstdint>

namespace dnamamba::kernels::cpu {

// sum += a·b, or aᵀ·b.
void add_fragment_gemm(const float* a, bool transpose_a, const float* b, float* sum);
// `to` may be `from`.
void transpose_fragment(const float* from, float* to);

enum class Function : uint8_t { exp, log, sigmoid, softplus, cos_pi, sin_pi };

// The count is a multiple of 16.
void apply(Function function, const float* from, int count, float* to);

}  // namespace dnamamba::kernels::cpu
