// Each token's row of a table.
#pragma once

#include "kernels/types.hpp"

namespace dnamamba::kernels {

struct LookUp {
  int64_t rows = 0;
  int width = 0;
  const uint8_t* tokens = nullptr;  // [rows]
  const float* table = nullptr;     // [more than any token, width]
  float* out = nullptr;             // [rows, width]
};

namespace cpu {
void run(const LookUp& op, const Launch& launch);
}

namespace cuda {
void run(const LookUp& op, const Launch& launch);
}

}  // namespace dnamamba::kernels
