#include "kernels/cpu/ssd_dispatch.hpp"
#include "kernels/cpu/ssd_forward.hpp"

namespace dnamamba::kernels::cpu {

void run(const SsdForward& op, const Launch& launch) {
  const SsdInputs& in = op.in;
  if (in.sizes.rule != Rule::delta && in.parameters.mimo == nullptr && in.packing.segments == in.packing.sequences)
    return run_ssd_forward(op);
  run_on_best_target(op, launch);
}

}  // namespace dnamamba::kernels::cpu
