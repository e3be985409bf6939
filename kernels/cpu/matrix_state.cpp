#include "kernels/chunked/passes.hpp"

namespace dnamamba::kernels::cpu {
namespace {

template <class Operation>
void run_any(const Operation& op, const Launch& launch) {
  run_as_one_of<Shape<Rule::mamba2, float>, Shape<Rule::mamba2, Bf16>, Shape<Rule::mamba3, float>,
                Shape<Rule::mamba3, Bf16>, Shape<Rule::delta, float>, Shape<Rule::delta, Bf16>>(op, launch);
}

}  // namespace

void run(const HeadsForward& op, const Launch& launch) { run_any(op, launch); }
void run(const HeadsBackward& op, const Launch& launch) { run_any(op, launch); }

}  // namespace dnamamba::kernels::cpu
