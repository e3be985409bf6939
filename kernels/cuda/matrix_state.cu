#include "kernels/chunked/passes.hpp"

namespace dnamamba::kernels::cuda {
namespace {

// The presets' sizes in bf16, then any size in either precision.
template <class Operation>
void run_any(const Operation& op, const Launch& launch) {
  run_as_one_of<Shape<Rule::mamba2, bf16, 2, 4>, Shape<Rule::mamba3, bf16, 4, 4, 1, 1>,
                Shape<Rule::mamba3, bf16, 4, 4, 1, 4>, Shape<Rule::delta, bf16, 4, 2>, Shape<Rule::mamba2, float>,
                Shape<Rule::mamba2, bf16>, Shape<Rule::mamba3, float>, Shape<Rule::mamba3, bf16>,
                Shape<Rule::delta, float>, Shape<Rule::delta, bf16>>(op, launch);
}

}  // namespace

void run(const HeadsForward& op, const Launch& launch) { run_any(op, launch); }
void run(const HeadsBackward& op, const Launch& launch) { run_any(op, launch); }

}  // namespace dnamamba::kernels::cuda
