#pragma once

#include <c10/core/ScalarType.h>

#include "kernels/types.hpp"

namespace dnamamba::models {

// libtorch's name for it.
inline c10::ScalarType scalar_type(kernels::Precision precision) {
  return precision == kernels::Precision::bf16 ? c10::kBFloat16 : c10::kFloat;
}

}  // namespace dnamamba::models
