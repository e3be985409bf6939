// Samples a base from its logits, with a temperature and top-k.
#pragma once

#include <cmath>

#include "kernels/device/portable.hpp"
#include "kernels/step.hpp"

namespace dnamamba::kernels::DNAMAMBA_BACK_END {

// Of equal logits, the first counts as the likelier.
DNAMAMBA_INLINE uint8_t choose(const float* logits, float temperature, int top_k, float draw) {
  float largest = logits[0];
  for (int i = 0; i < kBaseChoices; ++i) {
    if (!std::isfinite(logits[i])) return kNoChoice;
    largest = fmaxf(largest, logits[i]);
  }
  float weights[kBaseChoices], total = 0;
  for (int i = 0; i < kBaseChoices; ++i) {
    int place = 0;
    for (int j = 0; j < kBaseChoices; ++j) place += logits[j] > logits[i] || (logits[j] == logits[i] && j < i) ? 1 : 0;
    if (place == 0) {
      weights[i] = 1;
    } else {
      weights[i] = place < top_k && temperature > 0 ? expf((logits[i] - largest) / temperature) : 0;
    }
    total += weights[i];
  }
  uint8_t choice = 0;
  float before = 0;
  for (int i = 0; i < kBaseChoices; ++i) {
    if (weights[i] > 0 && before <= draw * total) choice = static_cast<uint8_t>(i);
    before += weights[i];
  }
  return choice;
}

}  // namespace dnamamba::kernels::DNAMAMBA_BACK_END
