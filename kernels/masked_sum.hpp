// For each sequence, the sum of its rows whose mask is set, in a fixed order.
#pragma once

#include "kernels/packing.hpp"
#include "kernels/types.hpp"

namespace dnamamba::kernels {

struct MaskedSum {
  Packing packing;
  int width = 0;
  const float* x = nullptr;    // [rows, width]
  const bool* mask = nullptr;  // [rows]
  float* sums = nullptr;       // [sequences, width], overwritten
};

namespace cpu {
void run(const MaskedSum& op, const Launch& launch);
}

namespace cuda {
void run(const MaskedSum& op, const Launch& launch);
}

}  // namespace dnamamba::kernels
