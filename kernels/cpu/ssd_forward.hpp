#pragma once

#include "kernels/ssd.hpp"

namespace dnamamba::kernels::cpu {

// Mamba-2, and Mamba-3 without MIMO, a position at a time. It leaves no aggregates, so no sequence may be split.
// A CPU has no tensor cores for sub-chunks to feed, and this way its state stays in registers.
void run_ssd_forward(const SsdForward& op);

}  // namespace dnamamba::kernels::cpu
