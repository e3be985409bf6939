// Sums of many values over a warp's lanes, each lane ending with a different sum.
#pragma once

#include <type_traits>

#include "kernels/device/cuda_common.cuh"

namespace dnamamba::kernels::cuda {

// Sums Count values over the Count lanes that lie Stride apart; lane i gets value (i / Stride) % Count.
// Each exchange halves the values that a lane holds, so it takes Count - 1 shuffles in all.
template <int Count, int Stride>
__device__ float transposing_sum(float (&values)[Count]) {
#pragma unroll
  for (int half = Count / 2; half > 0; half /= 2) {
    const bool upper = (threadIdx.x & (half * Stride)) != 0;
#pragma unroll
    for (int i = 0; i < half; ++i) {
      const float kept = upper ? values[i + half] : values[i];
      const float sent = upper ? values[i] : values[i + half];
      values[i] = kept + __shfl_xor_sync(kAllLanes, sent, half * Stride);
    }
  }
  return values[0];
}

// Takes eight values from each lane. Lanes 4j to 4j + 3 get four parts of the warp's sum of value j.
// For results bound for bf16, tensor cores do it as a product with a 0/1 matrix, in a quarter of the
// instructions: the terms are rounded to bf16 and summed in fp32.
template <class T>
class EightSums {
 public:
  __device__ EightSums() {
    constexpr uint32_t kOne = 0x3f80;
    const unsigned row = threadIdx.x % kWarp / 4;
#pragma unroll
    for (unsigned pair = 0; pair < 4; ++pair) {
      selectors_[2 * pair] = row / 2 == pair ? kOne << (row % 2 * 16) : 0;
      // The mma's lower rows go unused. Constants there would be written anew before every mma.
      selectors_[2 * pair + 1] = row == pair ? kOne : 0;
    }
  }

  __device__ float operator()(float (&values)[8]) const {
    if constexpr (std::is_same_v<T, float>) {
      return transposing_sum<8, 4>(values);
    } else {
      float sums[4] = {};
#pragma unroll
      for (int pair = 0; pair < 4; pair += 2) {
        asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
            "{%0, %1, %2, %3};"
            : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
            : "r"(selectors_[2 * pair]), "r"(selectors_[2 * pair + 1]), "r"(selectors_[2 * pair + 2]),
              "r"(selectors_[2 * pair + 3]), "r"(bf16_pair(values[2 * pair], values[2 * pair + 1])),
              "r"(bf16_pair(values[2 * pair + 2], values[2 * pair + 3])));
      }
      return sums[0] + sums[1];
    }
  }

 private:
  uint32_t selectors_[8];
};

}  // namespace dnamamba::kernels::cuda
