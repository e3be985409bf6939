// The convolution of kernels/causal_conv.hpp. One task takes a run of sub-chunks, 32 channels at a time.
#include "kernels/causal_conv.hpp"

#include <vector>

#include "kernels/cpu/row_tasks.hpp"
#include "kernels/device/row_buffer.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/causal_conv.cpp"
#include <hwy/foreach_target.h>

#include "kernels/device/simd_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dnamamba::kernels::cpu::HWY_NAMESPACE {
namespace {

using Parameters = std::array<GroupRow, kConvRows>;
using Window = std::array<GroupRow, kConvStateRows + kConvReach>;  // row i is the sub-chunk's position i - 3

void load_window(const ConvInputs& in, const ChannelGroup& group, const SubChunk& sub_chunk, int rows, Window& x) {
  if (sub_chunk.position == 0) {
    group.load(in.packing.slot_in(in.conv_state_in, sub_chunk.sequence, in.conv_state_size()), kConvStateRows,
               x.data());
  } else {
    group.load(in.x, sub_chunk.row - kConvStateRows, kConvStateRows, x.data());
  }
  group.load(in.x, sub_chunk.row, rows, &x[kConvStateRows]);
}

HWY_INLINE Vec convolve(const Parameters& parameters, const Window& x, int t, size_t i) {
  Vec sum = load(parameters[kTaps] + i);
  for (int k = 0; k < kTaps; ++k) sum = hn::MulAdd(load(parameters[k] + i), load(x[t + k] + i), sum);
  return sum;
}

void convolve_sub_chunks(const ConvForward& op, int64_t first_sub_chunk, int64_t end_sub_chunk) {
  const ConvInputs& in = op.in;
  Parameters parameters;
  Window x;
  std::array<GroupRow, kSubChunkRows> u;
  for (int64_t index = first_sub_chunk; index < end_sub_chunk; ++index) {
    const SubChunk sub_chunk = in.packing.sub_chunk(index);
    const int rows = sub_chunk.rows();
    for (int64_t group_index = 0; group_index < ChannelGroup::count_for(in.channels); ++group_index) {
      const ChannelGroup group(in.precision, in.channels, group_index);
      group.load(in.parameters, kConvRows, parameters.data());
      load_window(in, group, sub_chunk, rows, x);
      for (const Rows& all : {in.x, op.u}) group.prefetch(all, sub_chunk.row + kSubChunkRows);
      for (int t = 0; t < rows; ++t) {
        for (size_t i = 0; i < kGroupChannels; i += lanes()) store(silu(convolve(parameters, x, t, i)), u[t] + i);
      }
      group.store(u.data(), rows, op.u, sub_chunk.row);
      if (sub_chunk.rest <= kSubChunkRows) {
        group.store(&x[rows], kConvStateRows,
                    in.packing.slot_out(op.conv_state_out, sub_chunk.sequence, in.conv_state_size()));
      }
    }
  }
}

void convolve_sub_chunk_backward(const ConvBackward& op, const ChannelGroup& group, const SubChunk& sub_chunk,
                                 Parameters& d_parameters) {
  const ConvInputs& in = op.in;
  const int reach = static_cast<int>(std::min<int64_t>(sub_chunk.rest, kConvReach));
  Parameters parameters;
  Window x, d_x;
  std::array<GroupRow, kConvReach> d_u;
  group.load(in.parameters, kConvRows, parameters.data());
  load_window(in, group, sub_chunk, reach, x);
  group.load(op.d_u, sub_chunk.row, reach, d_u.data());
  if (sub_chunk.rest == reach) {
    group.load(in.packing.slot_out(op.d_conv_state_out, sub_chunk.sequence, in.conv_state_size()), kConvStateRows,
               &d_x[reach]);
  }
  for (size_t i = 0; i < kGroupChannels; i += lanes()) {
    // Each loop's sums stay in registers. d_u becomes the gradient before the SiLU.
    for (int t = 0; t < reach; ++t) store(load(d_u[t] + i) * silu_gradient(convolve(parameters, x, t, i)), d_u[t] + i);
    Vec sums[kConvRows], pending[kTaps];
    for (int k = 0; k < kConvRows; ++k) sums[k] = load(d_parameters[k] + i);
    for (int t = 0; t < sub_chunk.rows(); ++t) {
      const Vec d_sum = load(d_u[t] + i);
      for (int k = 0; k < kTaps; ++k) sums[k] = hn::MulAdd(d_sum, load(x[t + k] + i), sums[k]);
      sums[kTaps] = sums[kTaps] + d_sum;
    }
    for (int k = 0; k < kConvRows; ++k) store(sums[k], d_parameters[k] + i);
    for (Vec& sum : pending) sum = splat(0);
    for (int t = 0; t < reach + kConvStateRows; ++t) {
      const Vec d_sum = t < reach ? load(d_u[t] + i) : splat(0);
      store(hn::MulAdd(d_sum, load(parameters[0] + i), pending[0]) + load(d_x[t] + i), d_x[t] + i);
      for (int k = 1; k < kTaps; ++k) pending[k - 1] = hn::MulAdd(d_sum, load(parameters[k] + i), pending[k]);
    }
  }
  group.store(&d_x[kConvStateRows], sub_chunk.rows(), op.d_x, sub_chunk.row);
  if (sub_chunk.position == 0) {
    group.store(d_x.data(), kConvStateRows,
                in.packing.slot_in(op.d_conv_state_in, sub_chunk.sequence, in.conv_state_size()));
  }
}

void convolve_sub_chunks_backward(const ConvBackward& op, int64_t first_sub_chunk, int64_t end_sub_chunk,
                                  float* d_parameters) {
  std::vector<Parameters> sums(ChannelGroup::count_for(op.in.channels));
  for (int64_t index = first_sub_chunk; index < end_sub_chunk; ++index) {
    const SubChunk sub_chunk = op.in.packing.sub_chunk(index);
    for (int64_t group_index = 0; group_index < std::ssize(sums); ++group_index) {
      const ChannelGroup group(op.in.precision, op.in.channels, group_index);
      for (const Rows& all : {op.in.x, op.d_u, op.d_x}) group.prefetch(all, sub_chunk.row + kConvReach);
      convolve_sub_chunk_backward(op, group, sub_chunk, sums[group_index]);
      if (index + 1 == end_sub_chunk) group.store(sums[group_index].data(), kConvRows, d_parameters);
    }
  }
}

}  // namespace
}  // namespace dnamamba::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dnamamba::kernels::cpu {

HWY_EXPORT(convolve_sub_chunks);
HWY_EXPORT(convolve_sub_chunks_backward);

constexpr int64_t kTaskSubChunks = 8;

void run(const ConvForward& op, const Launch& /*launch*/) {
  for_each_task(op.in.packing.sub_chunks, kTaskSubChunks,
                [&](int64_t first, int64_t end) { HWY_DYNAMIC_DISPATCH(convolve_sub_chunks)(op, first, end); });
}

void run(const ConvBackward& op, const Launch& launch) {
  const int64_t sub_chunks = op.in.packing.sub_chunks;
  const int64_t tasks = ceil_div(sub_chunks, kTaskSubChunks);
  const int64_t parameters = int64_t{kConvRows} * op.in.channels;
  float* parts = launch.scratch(tasks * parameters);
  for_each_task(sub_chunks, kTaskSubChunks, [&](int64_t first, int64_t end) {
    HWY_DYNAMIC_DISPATCH(convolve_sub_chunks_backward)(op, first, end, parts + first / kTaskSubChunks * parameters);
  });
  sum_rows(parts, tasks, parameters, op.d_parameters);
}

}  // namespace dnamamba::kernels::cpu
#endif
