// The steps for one instruction set. ssd_target.cpp says why the includes are in this order.
#include <hwy/base.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "kernels/causal_conv.hpp"
#include "kernels/rms_norm.hpp"
#include "kernels/step.hpp"

HWY_PUSH_ATTRIBUTES(DNAMAMBA_TARGET)
#include "kernels/step/blocks.hpp"
#include "kernels/step/pick.hpp"
#include "kernels/step/ssd.hpp"

namespace dnamamba::kernels::DNAMAMBA_BACK_END {
namespace {

template <class Projection>
void project(const Projection& op, int64_t sequence) {
  constexpr int kRowsAtOnce = 128;
  const float* x = op.x(sequence);
  float squares = 0, sums[kRowsAtOnce];
  multiply(x, 1, op.columns(), x, [&](int /*row*/, float sum) { squares = sum; });
  for (int first = 0; first < op.rows(); first += kRowsAtOnce) {
    const int count = std::min(kRowsAtOnce, op.rows() - first);
    multiply(op.matrix() + int64_t{first} * op.columns(), count, op.columns(), x,
             [&](int i, float sum) { sums[i] = sum; });
    op.done(sequence, first, count, sums, squares);
  }
}

void run_mixer(const auto& op, int64_t sequence) { mix(op, sequence); }

void run_mixer(const SsdStep& op, int64_t sequence) {
  if (op.sizes.rule != Rule::mamba2) return mix(op, sequence);
  for (int first = 0; first < op.sizes.channels(); first += op.sizes.head_size)
    SsdStepper(op, sequence).mamba2(first, op.sizes.head_size);
}

template <class Step>
void run_block(const Step& op) {
  tbb::parallel_for(int64_t{0}, op.projections.sequences, [&](int64_t sequence) {
    project(step_in(op), sequence);
    run_mixer(op, sequence);
    project(step_out(op), sequence);
  });
}

}  // namespace

void run(const ScanStep& op, const Launch& /*launch*/) { run_block(op); }
void run(const SsdStep& op, const Launch& /*launch*/) { run_block(op); }
void run(const MlpStep& op, const Launch& /*launch*/) { run_block(op); }
void run(const AttentionStep& op, const Launch& /*launch*/) { run_block(op); }
void run(const PickStep& op, const Launch& /*launch*/) {
  for (int64_t sequence = 0; sequence < op.sequences; ++sequence) pick(op, sequence);
}

}  // namespace dnamamba::kernels::DNAMAMBA_BACK_END
HWY_POP_ATTRIBUTES
