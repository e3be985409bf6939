#include "kernels/chunked/ssd.hpp"
#include "kernels/ssd/passes.hpp"

namespace dnamamba::kernels::cuda {
namespace {

// Tries the chunked kernels, the shapes given, the other presets' sizes in bf16, and then any size in either precision.
template <class... First, class Operation>
void run_any(const Operation& op, const Launch& launch) {
  if (op.in.sizes.has_chunked_kernels(op.in.precision, op.in.parameters.mimo != nullptr))
    return run_in_chunks(op, launch);
  run_as_one_of<First..., Shape<Rule::mamba3, bf16, 4, 4, 1, 4>, Shape<Rule::delta, bf16, 4, 2>,
                Shape<Rule::mamba2, float>, Shape<Rule::mamba2, bf16>, Shape<Rule::mamba3, float>,
                Shape<Rule::mamba3, bf16>, Shape<Rule::delta, float>, Shape<Rule::delta, bf16>>(op, launch);
}

}  // namespace

// Kernels for any size have large stacks, for which the driver takes over 1 GiB. These keep fp32 inference small.
void run(const SsdForward& op, const Launch& launch) {
  run_any<Shape<Rule::mamba2, float, 2, 4>, Shape<Rule::mamba3, float, 4, 4, 1, 1>,
          Shape<Rule::mamba3, float, 4, 4, 1, 4>, Shape<Rule::delta, float, 4, 2>>(op, launch);
}

void run(const SsdBackward& op, const Launch& launch) { run_any(op, launch); }

}  // namespace dnamamba::kernels::cuda
