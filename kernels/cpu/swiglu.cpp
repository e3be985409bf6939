#include <tbb/parallel_for.h>

#include "kernels/device/row_buffer.hpp"
#include "kernels/row_passes.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/swiglu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/device/simd_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dnamamba::kernels::cpu::HWY_NAMESPACE {
namespace {

void gate_sub_chunk(const SwiGlu& op, int64_t first_row) {
  const int rows = static_cast<int>(std::min<int64_t>(kSubChunkRows, op.rows - first_row));
  const int64_t gate_bytes = int64_t{op.hidden} * (op.precision == Precision::fp32 ? 4 : 2);
  const Rows all_gates{static_cast<char*>(op.x.data) + gate_bytes, op.x.stride};
  GroupRow values[kSubChunkRows], gates[kSubChunkRows];
  for (int64_t index = 0; index < ChannelGroup::count_for(op.hidden); ++index) {
    const ChannelGroup group(op.precision, op.hidden, index);
    group.load(op.x, first_row, rows, values);
    group.load(all_gates, first_row, rows, gates);
    for (int t = 0; t < rows; ++t) {
      for (size_t lane = 0; lane < kGroupChannels; lane += lanes())
        store(load(values[t] + lane) * silu(load(gates[t] + lane)), values[t] + lane);
    }
    group.store(values, rows, op.y, first_row);
  }
}

}  // namespace
}  // namespace dnamamba::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dnamamba::kernels::cpu {

HWY_EXPORT(gate_sub_chunk);

void run(const SwiGlu& op, const Launch& /*launch*/) {
  tbb::parallel_for(int64_t{0}, op.rows, int64_t{kSubChunkRows},
                    [&](int64_t first) { HWY_DYNAMIC_DISPATCH(gate_sub_chunk)(op, first); });
}

}  // namespace dnamamba::kernels::cpu
#endif
