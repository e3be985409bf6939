// The scan of kernels/selective_scan.hpp, and its backward pass by the equations of kernels/cuda/scan_backward.cu. One
// task scans 32 channels of a sequence or of several short ones, with SIMD lanes across the channels. Channels give
// enough tasks even for a single sequence, so segments are ignored.
#include "kernels/selective_scan.hpp"

#include <tbb/parallel_for.h>

#include <vector>

#include "kernels/device/row_buffer.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/selective_scan.cpp"
#include <hwy/foreach_target.h>

#include "kernels/device/simd_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dnamamba::kernels::cpu::HWY_NAMESPACE {
namespace {

using SubChunkRows = std::array<GroupRow, kSubChunkRows>;
// So many states stay in registers, and their exponentials overlap.
constexpr int kHeldStates = 4;

// A channel group's parameters, and its inputs for the current sub-chunk.
struct ScanTask {
  const ScanInputs& in;
  ChannelGroup group;
  std::vector<GroupRow> a, dt_weight;
  GroupRow d, dt_bias;
  std::vector<float> selection;
  SubChunkRows u, z, raw_step, delta, delta_u;
  SubChunk sub_chunk{};
  int rows = 0;

  ScanTask(const ScanInputs& inputs, int64_t group_index)
      : in(inputs),
        group(in.precision, in.channels, group_index),
        a(in.states),
        dt_weight(in.rank),
        selection(int64_t{kSubChunkRows} * in.selection_width()) {
    group.load(in.a, in.states, a.data());
    group.load(in.dt_weight, in.rank, dt_weight.data());
    group.load(in.d, 1, &d);
    group.load(in.dt_bias, 1, &dt_bias);
  }

  [[nodiscard]] const float* r(int t) const { return selection.data() + int64_t{t} * in.selection_width(); }
  [[nodiscard]] const float* b(int t) const { return r(t) + in.rank; }
  [[nodiscard]] const float* c(int t) const { return b(t) + in.states; }

  void load_sub_chunk(int64_t index) {
    sub_chunk = in.packing.sub_chunk(index);
    rows = sub_chunk.rows();
    group.load(in.u, sub_chunk.row, rows, u.data());
    group.load(in.z, sub_chunk.row, rows, z.data());
    for (int t = 0; t < rows; ++t) {
      read_floats(in.precision, in.selection.data, (sub_chunk.row + t) * in.selection.stride, in.selection_width(),
                  &selection[int64_t{t} * in.selection_width()]);
    }
    for (int t = 0; t < rows; ++t) {
      for (size_t i = 0; i < kGroupChannels; i += lanes()) {
        Vec raw = load(dt_bias + i);
        for (int j = 0; j < in.rank; ++j) raw = hn::MulAdd(splat(r(t)[j]), load(dt_weight[j] + i), raw);
        store(raw, raw_step[t] + i);
      }
    }
    for (int t = 0; t < rows; ++t) {
      for (size_t i = 0; i < kGroupChannels; i += lanes()) {
        const Vec step = softplus(load(raw_step[t] + i));
        store(step, delta[t] + i);
        store(step * load(u[t] + i), delta_u[t] + i);
      }
    }
  }

  // Advances `Count` states from `first` over the sub-chunk, adds their share to y, and tells `visit` each decay and
  // new value.
  template <int Count, class Visit>
  void advance(int first, GroupRow* state, SubChunkRows& y, const Visit& visit) const {
    const int count = rows;
    const int64_t width = in.selection_width();
    for (size_t i = 0; i < kGroupChannels; i += lanes()) {
      Vec h[Count], a_log2[Count];
      for (int n = 0; n < Count; ++n) {
        h[n] = load(state[first + n] + i);
        a_log2[n] = load(a[first + n] + i) * splat(kLog2E);
      }
      const float* b_t = b(0) + first;
      const float* c_t = c(0) + first;
      for (int t = 0; t < count; ++t, b_t += width, c_t += width) {
        const Vec step = load(delta[t] + i), written = load(delta_u[t] + i);
        Vec sum = load(y[t] + i);
#pragma GCC unroll 8
        for (int n = 0; n < Count; ++n) {
          const Vec decay = exp2(step * a_log2[n]);
          h[n] = hn::MulAdd(decay, h[n], written * splat(b_t[n]));
          sum = hn::MulAdd(splat(c_t[n]), h[n], sum);
          visit(t, i, decay, h[n]);
        }
        store(sum, y[t] + i);
      }
      for (int n = 0; n < Count; ++n) store(h[n], state[first + n] + i);
    }
  }

  void start_output(SubChunkRows& y) const {
    for (int t = 0; t < rows; ++t) {
      for (size_t i = 0; i < kGroupChannels; i += lanes()) store(load(d + i) * load(u[t] + i), y[t] + i);
    }
  }
};

// A channel group's gradients: those of the parameters and state run on from sub-chunk to sub-chunk.
struct ScanBackwardTask {
  ScanTask s;
  std::vector<GroupRow> state, d_state, d_parameters;
  SubChunkRows d_out, d_y, y, decay, d_delta, d_delta_u;
  std::array<GroupRow, kSubChunkRows + 1> h;

  ScanBackwardTask(const ScanInputs& in, int64_t group_index)
      : s(in, group_index), state(in.states), d_state(in.states), d_parameters(in.states + 2) {}

  void begin_sub_chunk(const ScanBackward& op, int64_t index) {
    s.load_sub_chunk(index);
    s.group.load(op.sub_chunk_states + index * op.in.state_size(), op.in.states, state.data());
    s.group.load(op.d_y, s.sub_chunk.row, s.rows, d_out.data());
    s.start_output(y);
    d_delta = d_delta_u = {};
    for (int t = 0; t < s.rows; ++t) {
      for (size_t i = 0; i < kGroupChannels; i += lanes())
        store(load(d_out[t] + i) * silu(load(s.z[t] + i)), d_y[t] + i);
    }
  }

  // d_bc is this group's part for the sub-chunk, [rows, 2N].
  void sweep_state(int n, float* d_bc) {
    h[0] = state[n];
    s.advance<1>(n, state.data(), y, [&](int t, size_t i, Vec factor, Vec value) HWY_ATTR {
      store(factor, decay[t] + i);
      store(value, h[t + 1] + i);
    });
    const int64_t states = s.in.states;
    GroupRow& d_state_n = d_state[n];
    GroupRow& d_a = d_parameters[n];
    const GroupRow& a = s.a[n];
    for (int t = s.rows - 1; t >= 0; --t) {
      const Vec b = splat(s.b(t)[n]), c = splat(s.c(t)[n]);
      Vec d_b = splat(0), d_c = splat(0);
      for (size_t i = 0; i < kGroupChannels; i += lanes()) {
        const Vec d_h = hn::MulAdd(c, load(d_y[t] + i), load(d_state_n + i));
        d_b = hn::MulAdd(d_h, load(s.delta_u[t] + i), d_b);
        d_c = hn::MulAdd(load(d_y[t] + i), load(h[t + 1] + i), d_c);
        add_product(d_h, b, d_delta_u[t] + i);
        const Vec d_previous = d_h * load(decay[t] + i);
        const Vec d_exponent = d_previous * load(h[t] + i);
        add_product(d_exponent, load(a + i), d_delta[t] + i);
        add_product(d_exponent, load(s.delta[t] + i), d_a + i);
        store(d_previous, d_state_n + i);
      }
      d_bc[2 * states * t + n] = lane_sum(d_b);
      d_bc[2 * states * t + states + n] = lane_sum(d_c);
    }
  }

  void finish_sub_chunk(const ScanBackward& op) {
    SubChunkRows& d_u = d_delta_u;
    SubChunkRows& d_step = d_delta;
    SubChunkRows& d_z = d_out;
    for (int t = 0; t < s.rows; ++t) {
      for (size_t i = 0; i < kGroupChannels; i += lanes()) {
        const Vec u = load(s.u[t] + i), d_product = load(d_delta_u[t] + i);
        const Vec d_raw = hn::MulAdd(d_product, u, load(d_delta[t] + i)) * sigmoid(load(s.raw_step[t] + i));
        store(hn::MulAdd(load(d_y[t] + i), load(s.d + i), d_product * load(s.delta[t] + i)), d_u[t] + i);
        store(d_raw, d_step[t] + i);
        store(load(d_out[t] + i) * load(y[t] + i) * silu_gradient(load(s.z[t] + i)), d_z[t] + i);
        add_product(load(d_y[t] + i), u, d_parameters[op.in.states] + i);
        add_product(d_raw, splat(1), d_parameters[op.in.states + 1] + i);
      }
    }
    s.group.store(d_u.data(), s.rows, op.d_u, s.sub_chunk.row);
    s.group.store(d_step.data(), s.rows, op.d_step, s.sub_chunk.row);
    s.group.store(d_z.data(), s.rows, op.d_z, s.sub_chunk.row);
  }
};

void scan_sequence(const ScanForward& op, int64_t sequence, ScanTask& s, std::vector<GroupRow>& state) {
  const ScanInputs& in = op.in;
  SubChunkRows y;
  const auto ignore = [](int, size_t, Vec, Vec) HWY_ATTR {};
  s.group.load(in.packing.slot_in(op.state_in, sequence, in.state_size()), in.states, state.data());
  for (int64_t index = in.packing.first_sub_chunk[sequence]; index < in.packing.first_sub_chunk[sequence + 1];
       ++index) {
    if (op.sub_chunk_states != nullptr)
      s.group.store(state.data(), in.states, op.sub_chunk_states + index * in.state_size());
    s.load_sub_chunk(index);
    s.start_output(y);
    if (s.sub_chunk.rest > kSubChunkRows) {
      for (const Rows& all : {in.u, in.z, op.y}) s.group.prefetch(all, s.sub_chunk.row + kSubChunkRows);
      prefetch_sub_chunk(in.precision, in.selection, s.sub_chunk.row + kSubChunkRows, 0, in.selection_width());
    }
    int n = 0;
    for (; n + kHeldStates <= in.states; n += kHeldStates) s.advance<kHeldStates>(n, state.data(), y, ignore);
    for (; n < in.states; ++n) s.advance<1>(n, state.data(), y, ignore);
    for (int t = 0; t < s.rows; ++t) {
      for (size_t i = 0; i < kGroupChannels; i += lanes()) store(load(y[t] + i) * silu(load(s.z[t] + i)), y[t] + i);
    }
    s.group.store(y.data(), s.rows, op.y, s.sub_chunk.row);
  }
  s.group.store(state.data(), in.states, in.packing.slot_out(op.state_out, sequence, in.state_size()));
}

void scan_group(const ScanForward& op, int64_t first_sequence, int64_t end_sequence, int64_t group_index) {
  ScanTask task(op.in, group_index);
  std::vector<GroupRow> state(op.in.states);
  for (int64_t sequence = first_sequence; sequence < end_sequence; ++sequence) scan_sequence(op, sequence, task, state);
}

// d_bc is this group's part, [rows, 2N]; d_parameters is this sequence's, [N + 2, E].
void scan_group_backward(const ScanBackward& op, int64_t sequence, int64_t group_index, float* d_bc,
                         float* d_parameters) {
  const ScanInputs& in = op.in;
  ScanBackwardTask back(in, group_index);
  const ChannelGroup& group = back.s.group;
  group.load(in.packing.slot_out(op.d_state_out, sequence, in.state_size()), in.states, back.d_state.data());
  for (int64_t index = in.packing.first_sub_chunk[sequence + 1] - 1; index >= in.packing.first_sub_chunk[sequence];
       --index) {
    back.begin_sub_chunk(op, index);
    for (int n = 0; n < in.states; ++n) back.sweep_state(n, d_bc + back.s.sub_chunk.row * 2 * in.states);
    back.finish_sub_chunk(op);
  }
  group.store(back.d_state.data(), in.states, in.packing.slot_in(op.d_state_in, sequence, in.state_size()));
  group.store(back.d_parameters.data(), in.states + 2, d_parameters);
}

}  // namespace
}  // namespace dnamamba::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dnamamba::kernels::cpu {

HWY_EXPORT(scan_group);
HWY_EXPORT(scan_group_backward);

void run(const ScanForward& op, const Launch& /*launch*/) {
  const int64_t groups = ChannelGroup::count_for(op.in.channels);
  // A read of patches has only a few rows, which take less time than loading the group's parameters.
  constexpr int64_t kTaskRows = 128;
  const int64_t sequences = op.in.packing.sequences, together = 1 + kTaskRows * sequences / (op.in.packing.rows + 1);
  tbb::parallel_for(int64_t{0}, ceil_div(sequences, together) * groups, [&](int64_t task) {
    const int64_t first = task / groups * together;
    HWY_DYNAMIC_DISPATCH(scan_group)(op, first, std::min(sequences, first + together), task % groups);
  });
}

void run(const ScanBackward& op, const Launch& launch) {
  const ScanInputs& in = op.in;
  const int64_t groups = ChannelGroup::count_for(in.channels);
  const int64_t bc_width = int64_t{2} * in.states;
  const int64_t bc_size = in.packing.rows * bc_width;
  const int64_t parameters = in.state_size() + int64_t{2} * in.channels;
  float* bc_parts = launch.scratch(groups * bc_size);
  float* parameter_parts = launch.scratch(in.packing.sequences * parameters);
  tbb::parallel_for(int64_t{0}, in.packing.sequences * groups, [&](int64_t task) {
    const int64_t sequence = task / groups, group = task % groups;
    HWY_DYNAMIC_DISPATCH(scan_group_backward)(op, sequence, group, bc_parts + group * bc_size,
                                              parameter_parts + sequence * parameters);
  });
  sum_rows(parameter_parts, in.packing.sequences, parameters, op.d_parameters);
  tbb::parallel_for(int64_t{0}, in.packing.rows, [&](int64_t row) {
    std::array<float, size_t{2} * kMaxScanStates> sums{};
    for (int64_t group = 0; group < groups; ++group) {
      for (int64_t j = 0; j < bc_width; ++j) sums[j] += bc_parts[group * bc_size + row * bc_width + j];
    }
    write_floats(in.precision, sums.data(), bc_width, op.d_bc.data, row * op.d_bc.stride);
  });
}

}  // namespace dnamamba::kernels::cpu
#endif
