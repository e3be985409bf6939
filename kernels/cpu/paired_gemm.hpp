// kernels/gemm.hpp in bf16, on processors that multiply it directly.
#pragma once

#include <optional>

#include "kernels/gemm.hpp"

namespace dnamamba::kernels::cpu {

enum class Bf16Unit : uint8_t { amx, avx512 };

// Asking for AMX gets the operating system's leave for the process to use it.
bool has_unit(Bf16Unit unit);
std::optional<Bf16Unit> best_bf16_unit();

// Both units take the weight in pairs along K.
int64_t paired_bytes(const GemmShape& shape);
void pack_pairs(const PackWeight& op);
// Those rows of it, on the calling thread.
void multiply_pairs(Bf16Unit unit, const Gemm& op, int64_t first_row, int64_t rows);

}  // namespace dnamamba::kernels::cpu
