// Chooses among the builds of ssd_target.cpp and step_target.cpp.
#pragma once

#include <hwy/detect_targets.h>

#include "kernels/device/instruction_set.hpp"
#include "kernels/step.hpp"

namespace dnamamba::kernels::cpu {

#define DNAMAMBA_DECLARE_TARGET(name)                      \
  namespace name {                                         \
  void run(const SsdForward& op, const Launch& launch);    \
  void run(const SsdBackward& op, const Launch& launch);   \
  void run(const ScanStep& op, const Launch& launch);      \
  void run(const SsdStep& op, const Launch& launch);       \
  void run(const MlpStep& op, const Launch& launch);       \
  void run(const AttentionStep& op, const Launch& launch); \
  void run(const PickStep& op, const Launch& launch);      \
  }
DNAMAMBA_DECLARE_TARGET(sse2)
DNAMAMBA_DECLARE_TARGET(avx2)
DNAMAMBA_DECLARE_TARGET(avx512)
DNAMAMBA_DECLARE_TARGET(neon)
#undef DNAMAMBA_DECLARE_TARGET

template <class Operation>
void run_on_best_target(const Operation& op, const Launch& launch) {
#if HWY_ARCH_ARM
  neon::run(op, launch);
#else
  if (chosen_target() <= HWY_AVX3) return avx512::run(op, launch);
  if (chosen_target() <= HWY_AVX2) return avx2::run(op, launch);
  sse2::run(op, launch);
#endif
}

}  // namespace dnamamba::kernels::cpu
