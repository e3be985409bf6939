#include "kernels/step/blocks.hpp"
#include "kernels/step/pick.hpp"
#include "kernels/step/ssd.hpp"

namespace dnamamba::kernels::cuda {
namespace {

template <class Step>
__global__ void __launch_bounds__(kTeamThreads) step_sequence(const __grid_constant__ Step op) {
  step(op, blockIdx.x);
}

template <class Step>
void run_steps(const Step& op, int64_t sequences, const Launch& launch) {
  start(step_sequence<Step>, sequences, kTeamThreads, 0, launch, op);
}

}  // namespace

void run(const ScanStep& op, const Launch& launch) { run_steps(op, op.projections.sequences, launch); }
void run(const SsdStep& op, const Launch& launch) { run_steps(op, op.projections.sequences, launch); }
void run(const MlpStep& op, const Launch& launch) { run_steps(op, op.projections.sequences, launch); }
void run(const AttentionStep& op, const Launch& launch) { run_steps(op, op.projections.sequences, launch); }
void run(const PickStep& op, const Launch& launch) { run_steps(op, op.sequences, launch); }

}  // namespace dnamamba::kernels::cuda
