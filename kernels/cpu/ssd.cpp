#include "kernels/cpu/ssd_forward.hpp"
#include "kernels/cpu/target_dispatch.hpp"

namespace dnamamba::kernels::cpu {

void run(const SsdForward& op, const Launch& launch) {
  const SsdInputs& in = op.in;
  // Mamba-3's backward pass needs the aggregates of a sequence that is split.
  if (in.sizes.rule == Rule::mamba2 ||
      (in.sizes.rule == Rule::mamba3 && in.parameters.mimo == nullptr && in.packing.segments == in.packing.sequences))
    return run_ssd_forward(op);
  run_on_best_target(op, launch);
}

}  // namespace dnamamba::kernels::cpu
