#include "kernels/cpu/ssd_dispatch.hpp"

namespace dnamamba::kernels::cpu {

void run(const SsdBackward& op, const Launch& launch) { run_on_best_target(op, launch); }

}  // namespace dnamamba::kernels::cpu
