#pragma once

#include "kernels/types.hpp"

namespace dnamamba::kernels::cuda {

// sums[j] = Σ_i parts[i, j] in a fixed order: what stands in for float atomics.
void sum_rows(const float* parts, int64_t rows, int64_t width, float* sums, const Launch& launch);

}  // namespace dnamamba::kernels::cuda
