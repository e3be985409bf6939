#include "kernels/cpu/target_dispatch.hpp"

namespace dnamamba::kernels::cpu {

void run(const ScanStep& op, const Launch& launch) { run_on_best_target(op, launch); }
void run(const SsdStep& op, const Launch& launch) { run_on_best_target(op, launch); }
void run(const MlpStep& op, const Launch& launch) { run_on_best_target(op, launch); }
void run(const AttentionStep& op, const Launch& launch) { run_on_best_target(op, launch); }
void run(const PickStep& op, const Launch& launch) { run_on_best_target(op, launch); }

}  // namespace dnamamba::kernels::cpu
