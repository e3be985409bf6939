// The steps for one instruction set. ssd_target.cpp says why the includes are in this order.
#include <hwy/base.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <vector>

#include "kernels/causal_conv.hpp"
#include "kernels/cpu/paired_gemm.hpp"
#include "kernels/rms_norm.hpp"
#include "kernels/step.hpp"

HWY_PUSH_ATTRIBUTES(DNAMAMBA_TARGET)
#include "kernels/step/blocks.hpp"
#include "kernels/step/pick.hpp"
#include "kernels/step/ssd.hpp"

namespace dnamamba::kernels::DNAMAMBA_BACK_END {
namespace {

float squares_of(const float* x, int count) {
  float squares = 0;
  multiply(x, 1, count, x, [&](int /*row*/, float sum) { squares = sum; });
  return squares;
}

template <class Projection>
void project(const Projection& op, int64_t sequence) {
  const float* x = op.x(sequence);
  const float squares = squares_of(x, op.columns());
  thread_local std::vector<float> sums;
  sums.resize(std::max<size_t>(sums.size(), op.rows()));
  const PackedWeight& packed = op.packed();
  if (const auto unit = best_unit(packed.shape.precision)) {
    multiply_pairs(*unit, {packed.shape, 1, {const_cast<float*>(x)}, packed.data, Precision::fp32, {sums.data()}}, 0,
                   1);
  } else {
    multiply(op.matrix(), op.rows(), op.columns(), x, [to = sums.data()](int row, float sum) { to[row] = sum; });
  }
  const float scale = op.scale(squares), *all = sums.data();
  const int combined = op.combined_rows();
  float* out = op.out(sequence);
  each(combined, [=](int row) { out[row] = op.combine(sequence, row, op.read(sequence, row), scale * all[row]); });
  each(op.rows() - combined, [=](int i) { out[combined + i] = scale * all[combined + i]; });
}

void mamba2_head(const SsdStep& op, int64_t sequence, int64_t head) {
  const StepBuffers buffers(op.projections, sequence);
  const auto parameter = [&](PerHead which) { return op.parameters.per_head[int64_t{which} * op.sizes.heads + head]; };
  const int size = op.sizes.head_size, states = op.sizes.states;
  const float *all = buffers.projected, *q = all + op.columns.q, *k = all + op.columns.k;
  const float *v = all + op.columns.v + head * size, *z = all + op.columns.z + head * size;
  const float delta = softplus(all[op.columns.steps + head] + parameter(kDtBias)), skip = parameter(kSkip);
  const float decay = expf(-delta * expf(parameter(kDecayLog)));
  float *h = op.state + sequence * op.sizes.state_size() + head * size * states, *out = buffers.mixed + head * size;
  for (int row = 0; row < size; ++row, h += states) {
    const float written = delta * v[row];
    Eight sum{};
    for (int n = 0; n < states; n += 8) {
      const Eight next = decay * eight_at(h + n) + written * eight_at(k + n);
      *reinterpret_cast<Eight*>(h + n) = next;
      sum += next * eight_at(q + n);
    }
    out[row] = sum_of(sum);
  }
  each(size, [=](int row) { out[row] = (out[row] + skip * v[row]) * silu(z[row]); });
}

void run_mixer(const auto& op, int64_t sequence) { mix(op, sequence); }

void run_mixer(const SsdStep& op, int64_t sequence) {
  if (op.sizes.rule != Rule::mamba2) return mix(op, sequence);
  for (int head = 0; head < op.sizes.heads; ++head) mamba2_head(op, sequence, head);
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
  for (int64_t sequence = 0; sequence < op.sequences; ++sequence) {
    float* residual = op.residual + sequence * op.width;
    const float scale = norm_scale(squares_of(residual, op.width), op.width);
    float logits[kBaseChoices];
    multiply(op.head, kBaseChoices, op.width, residual, [&](int i, float sum) { logits[i] = scale * sum; });
    op.choices[sequence] = choose(logits, op.temperature, op.top_k, op.draws[sequence]);
    std::copy_n(op.embeddings + int64_t{op.choices[sequence] % kBaseChoices} * op.width, op.width, residual);
  }
}

}  // namespace dnamamba::kernels::DNAMAMBA_BACK_END
HWY_POP_ATTRIBUTES
