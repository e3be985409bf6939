// kernels/gemm.hpp in bf16 or int16, whose instructions take two adjacent values of K at once.
#pragma once

#include <optional>

#include "kernels/gemm.hpp"

namespace dnamamba::kernels::cpu {

enum class PairUnit : uint8_t { amx_bf16, avx512_bf16, avx512_int16, avx2_int16, neon_int16 };

// Asking for AMX requests the operating system's permission for the process to use it.
bool has_unit(PairUnit unit);
std::optional<PairUnit> best_unit(Precision precision);
// The precision that inference takes by default on this processor.
Precision default_precision();

int64_t paired_bytes(const GemmShape& shape);
void pack_pairs(const PackWeight& op);
// Computes those rows of the GEMM on the calling thread.
void multiply_pairs(PairUnit unit, const Gemm& op, int64_t first_row, int64_t rows);

}  // namespace dnamamba::kernels::cpu
