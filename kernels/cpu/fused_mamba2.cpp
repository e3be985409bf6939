// One task takes one sequence through the whole block, a chunk at a time, so that only the residual leaves the cache.
// Its arithmetic is that of the separate kernels, to the bit.
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <vector>

#include "kernels/causal_conv.hpp"
#include "kernels/cpu/ssd_forward.hpp"
#include "kernels/fused_block.hpp"
#include "kernels/rms_norm.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/fused_mamba2.cpp"
#include <hwy/foreach_target.h>

#include "kernels/device/simd_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dnamamba::kernels::cpu::HWY_NAMESPACE {
namespace {

// The channels are a multiple of 16, and the rows are aligned.
void convolve_in_place(const Rows& x, int64_t rows, size_t channels, const float* parameters, float* state) {
  for (size_t channel = 0; channel < channels; channel += lanes()) {
    Vec taps[kConvRows], window[kTaps];
    for (size_t k = 0; k < kConvRows; ++k) taps[k] = hn::LoadU(Floats(), parameters + k * channels + channel);
    for (size_t k = 0; k < kConvStateRows; ++k) window[k] = hn::LoadU(Floats(), state + k * channels + channel);
    float* at = static_cast<float*>(x.data) + channel;
    for (int64_t t = 0; t < rows; ++t, at += x.stride) {
      window[kConvStateRows] = load(at);
      Vec sum = taps[kTaps];
      for (size_t k = 0; k < kTaps; ++k) sum = hn::MulAdd(taps[k], window[k], sum);
      for (size_t k = 0; k < kConvStateRows; ++k) window[k] = window[k + 1];
      store(sum, at);
    }
    for (size_t k = 0; k < kConvStateRows; ++k) hn::StoreU(window[k], Floats(), state + k * channels + channel);
  }
  for (int64_t t = 0; t < rows; ++t) {
    float* row = static_cast<float*>(x.data) + t * x.stride;
    for (size_t channel = 0; channel < channels; channel += lanes()) store(silu(load(row + channel)), row + channel);
  }
}

}  // namespace
}  // namespace dnamamba::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dnamamba::kernels::cpu {

HWY_EXPORT(convolve_in_place);

namespace {

// A multiple of the sub-chunk and of every GEMM's tile.
constexpr int64_t kFusedRows = 96;

class Mamba2Task {
 public:
  explicit Mamba2Task(const CpuMamba2Block& op)
      : op_(op),
        width_(op.in.shape.size_k),
        memory_(kFusedRows * (op.in.shape.columns + std::max(width_, op.sizes.channels())) / kGroupChannels),
        projected_{memory_.data(), op.in.shape.columns},
        narrow_(static_cast<float*>(projected_.data) + kFusedRows * projected_.stride) {}

  void run_sequence(int64_t sequence) {
    const Packing& packing = op_.packing;
    const int64_t conv_size = int64_t{kConvStateRows} * op_.columns.z, length = packing.length(sequence);
    std::vector<float> conv_state(conv_size);
    if (const float* slot = packing.slot_in(op_.conv_state.in, sequence, conv_size))
      std::copy_n(slot, conv_size, conv_state.data());
    HeadStates states(op_.sizes, 0, op_.sizes.heads, packing.slot_in(op_.state.in, sequence, op_.sizes.state_size()));
    states.rows_are_cached = true;
    float* slot_out = packing.slot_out(op_.state.out, sequence, op_.sizes.state_size());
    const SsdColumns& at = op_.columns;
    const SsdInputs in{
        .sizes = op_.sizes,
        .rows = {from_column(at.q), from_column(at.k), from_column(at.v), from_column(at.z), from_column(at.steps)},
        .parameters = op_.parameters};

    for (int64_t first = 0; first < length; first += kFusedRows) {
      const int64_t rows = std::min(kFusedRows, length - first);
      float* residual = op_.residual + (packing.first_row[sequence] + first) * width_;
      project(residual, rows, kNormEpsilon, op_.in, projected_, /*adds=*/false);
      HWY_DYNAMIC_DISPATCH(convolve_in_place)(projected_, rows, at.z, op_.conv, conv_state.data());
      for (int64_t row = 0; row < rows; row += kSubChunkRows) {
        const int64_t rest = length - first - row;
        states.scan(in, {sequence, row, first + row, rest}, {narrow_, op_.sizes.channels()},
                    slot_out != nullptr || rest > kSubChunkRows);
      }
      project(narrow_, rows, op_.out_epsilon, op_.out, {residual, width_}, /*adds=*/true);
    }
    states.store(slot_out);
    if (slot_out != nullptr) std::ranges::copy(conv_state, packing.slot_out(op_.conv_state.out, sequence, conv_size));
  }

 private:
  [[nodiscard]] Rows from_column(int column) const {
    return {static_cast<float*>(projected_.data) + column, projected_.stride};
  }

  void project(const float* x, int64_t rows, float epsilon, const PackedWeight& weight, const Rows& out,
               bool adds) const {
    std::array<float, kFusedRows> scales{};
    const int size_k = weight.shape.size_k;
    run(NormForward{Precision::fp32, Precision::fp32, rows, size_k, epsilon, x, narrow_, scales.data()}, {});
    run(Gemm{weight.shape, rows, {narrow_, size_k}, weight.data, Precision::fp32, out, adds}, {});
  }

  const CpuMamba2Block& op_;
  int width_;
  std::vector<GroupRow> memory_;
  Rows projected_;
  float* narrow_;  // the normed residual, and then the scan's output
};

}  // namespace

void run(const CpuMamba2Block& op, const Launch& /*launch*/) {
  tbb::parallel_for(tbb::blocked_range<int64_t>(0, op.packing.sequences), [&](const auto& sequences) {
    Mamba2Task task(op);
    for (int64_t sequence = sequences.begin(); sequence < sequences.end(); ++sequence) task.run_sequence(sequence);
  });
}

bool fills_threads(const Packing& packing) {
  int64_t longest = 0;
  for (int64_t sequence = 0; sequence < packing.sequences; ++sequence)
    longest = std::max(longest, packing.length(sequence));
  return longest * tbb::this_task_arena::max_concurrency() <= packing.rows;
}

}  // namespace dnamamba::kernels::cpu
#endif
