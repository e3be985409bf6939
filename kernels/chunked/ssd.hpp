// The SSD operator on a GPU, for the sizes that SsdSizes::has_chunked_kernels accepts, in bf16 and without MIMO.
#pragma once

#include "kernels/ssd.hpp"

namespace dnamamba::kernels::cuda {

void run_in_chunks(const SsdForward& op, const Launch& launch);
void run_in_chunks(const SsdBackward& op, const Launch& launch);

}  // namespace dnamamba::kernels::cuda
