#include <tbb/parallel_for.h>

#include "kernels/step/blocks.hpp"
#include "kernels/step/pick.hpp"
#include "kernels/step/ssd.hpp"

namespace dnamamba::kernels::cpu {
namespace {

template <class Step>
void run_steps(const Step& op, int64_t sequences, const Launch& /*launch*/) {
  tbb::parallel_for(int64_t{0}, sequences, [&](int64_t sequence) { step(op, sequence); });
}

}  // namespace

void run(const ScanStep& op, const Launch& launch) { run_steps(op, op.projections.sequences, launch); }
void run(const SsdStep& op, const Launch& launch) { run_steps(op, op.projections.sequences, launch); }
void run(const MlpStep& op, const Launch& launch) { run_steps(op, op.projections.sequences, launch); }
void run(const AttentionStep& op, const Launch& launch) { run_steps(op, op.projections.sequences, launch); }
void run(const PickStep& op, const Launch& launch) { run_steps(op, op.sequences, launch); }

}  // namespace dnamamba::kernels::cpu
