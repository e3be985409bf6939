// One task scans one head of one sequence, with SIMD lanes across its channels. With g the state so far, decayed and
// turned, and the weights of kernels/ssd/mamba_weights.hpp:
//
//   y = g·q + (own·k·q + D)·v,    g ← g + lasting·v·kᵀ
#include "kernels/cpu/ssd_forward.hpp"

#include <tbb/parallel_for.h>

#include <vector>

#include "kernels/device/row_buffer.hpp"
#include "kernels/rms_norm.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/ssd_forward.cpp"
#include <hwy/foreach_target.h>

#include "kernels/device/simd_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dnamamba::kernels::cpu::HWY_NAMESPACE {
namespace {

using SubChunkRows = std::array<GroupRow, kSubChunkRows>;
// So many states of two vectors of channels stay in registers.
constexpr int kHeldStates = 4;

struct alignas(64) PerPosition {
  float at[kSubChunkRows] = {};
};

// What a sub-chunk's positions share among the head's channels.
struct HeadSubChunk {
  const SsdInputs& in;
  int head, states = in.sizes.states, angles = in.sizes.angles;
  SubChunk sub_chunk{};
  int rows = 0;
  PerPosition delta, decay, own, lasting, direct;
  alignas(64) float q[kSubChunkRows][kMostHeadStates], k[kSubChunkRows][kMostHeadStates];
  alignas(64) float cos[kSubChunkRows][kMostHeadStates / 2],
      sin[kSubChunkRows][kMostHeadStates / 2];  // times the decay

  HeadSubChunk(const SsdInputs& inputs, int head_index) : in(inputs), head(head_index) {}

  void load_sub_chunk(int64_t index) {
    sub_chunk = in.packing.sub_chunk(index);
    rows = sub_chunk.rows();
    find_weights();
    for (const Rows& all : {in.rows.q, in.rows.k})
      prefetch_sub_chunk(in.precision, all, sub_chunk.row + kSubChunkRows, 0, states);
    prefetch_sub_chunk(in.precision, in.rows.steps, sub_chunk.row + kSubChunkRows, head, 1);
    if (angles > 0) prefetch_sub_chunk(in.precision, in.rows.turns, sub_chunk.row + kSubChunkRows, 0, angles);
    for (int t = 0; t < rows; ++t) {
      read_row(in.rows.q, t, 0, states, q[t]);
      read_row(in.rows.k, t, 0, states, k[t]);
      if (in.sizes.rule == Rule::mamba3) {
        normalise(q[t], in.parameters.keys);
        normalise(k[t], in.parameters.keys + int64_t{1 + in.sizes.heads} * states);
        find_turns(t);
      }
      direct.at[t] = own.at[t] * dot(q[t], k[t]) + parameter(kSkip);
    }
  }

 private:
  [[nodiscard]] float parameter(PerHead which) const { return in.parameters.per_head[which * in.sizes.heads + head]; }

  void read_row(const Rows& from, int t, int column, int count, float* to) const {
    read_floats(in.precision, from.data, (sub_chunk.row + t) * from.stride + column, count, to);
  }

  [[nodiscard]] PerPosition steps(StepColumn which, int ahead = 0) const {
    PerPosition column;
    for (int t = 0; t < rows && t + ahead < sub_chunk.rest; ++t)
      read_row(in.rows.steps, t + ahead, which * in.sizes.heads + head, 1, &column.at[t]);
    return column;
  }

  void find_weights() {
    const auto step_size = [&](const PerPosition& dt, size_t i)
                               HWY_ATTR { return softplus(load(dt.at + i) + splat(parameter(kDtBias))); };
    const PerPosition dt = steps(kDt);
    for (size_t i = 0; i < kSubChunkRows; i += lanes()) store(step_size(dt, i), delta.at + i);
    if (in.sizes.rule == Rule::mamba2) {
      const Vec rate = splat(-std::exp(parameter(kDecayLog)));
      for (size_t i = 0; i < kSubChunkRows; i += lanes()) store(exp(load(delta.at + i) * rate), decay.at + i);
      own = lasting = delta;
      return;
    }
    const PerPosition mix = steps(kMix), rates = steps(kRate), next_dt = steps(kNextDt, 1),
                      next_mix = steps(kNextMix, 1);
    for (size_t i = 0; i < kSubChunkRows; i += lanes()) {
      const Vec a = load(rates.at + i), one = splat(1), step = load(delta.at + i);
      const Vec rate = hn::Max(hn::IfThenElse(a < splat(0), one / (one - a), one + a), splat(kLeastDecayRate));
      store(exp(hn::Neg(step * rate)), decay.at + i);
      store(step * sigmoid(load(mix.at + i)), own.at + i);
      store(hn::MulAdd(step_size(next_dt, i), sigmoid(hn::Neg(load(next_mix.at + i))), load(own.at + i)),
            lasting.at + i);
    }
    if (sub_chunk.rest == rows) lasting.at[rows - 1] = own.at[rows - 1];
  }

  [[nodiscard]] float dot(const float* left, const float* right) const {
    Vec sum = splat(0);
    for (size_t n = 0; n < static_cast<size_t>(states); n += lanes())
      sum = hn::MulAdd(load(left + n), load(right + n), sum);
    return lane_sum(sum);
  }

  void normalise(float* x, const float* weight) const {
    const Vec scale = splat(1 / std::sqrt(dot(x, x) / static_cast<float>(in.sizes.unpadded_states) + kNormEpsilon));
    const float* bias = weight + int64_t{1 + head} * states;
    for (size_t n = 0; n < static_cast<size_t>(states); n += lanes())
      store(hn::MulAdd(load(x + n) * scale, hn::LoadU(Floats(), weight + n), hn::LoadU(Floats(), bias + n)), x + n);
  }

  void find_turns(int t) {
    read_row(in.rows.turns, t, 0, angles, cos[t]);
    for (size_t j = 0; j < static_cast<size_t>(angles); j += lanes()) {
      const Vec speed = hn::MulSub(splat(2), sigmoid(splat(2) * load(cos[t] + j)), splat(1));
      const Vec angle = radians(speed * splat(delta.at[t]));
      store(hn::Cos(Floats(), angle) * splat(decay.at[t]), cos[t] + j);
      store(hn::Sin(Floats(), angle) * splat(decay.at[t]), sin[t] + j);
    }
  }
};

// Takes four states through the sub-chunk: those from `first`, or two that turn and their partners.
template <bool Turns>
HWY_INLINE void advance(const HeadSubChunk& shared, int first, const SubChunkRows& written, GroupRow* state,
                        SubChunkRows& y) {
  const int partner = Turns ? shared.angles : 2, rows = shared.rows;
  const int n[kHeldStates] = {first, first + 1, first + partner, first + partner + 1};
  for (size_t lane = 0; lane < kGroupChannels; lane += 2 * lanes()) {
    Vec h[2][kHeldStates];
    for (size_t i = 0; i < 2; ++i) {
      for (int s = 0; s < kHeldStates; ++s) h[i][s] = load(state[n[s]] + (lane + i * lanes()));
    }
    for (int t = 0; t < rows; ++t) {
#pragma GCC unroll 2
      for (size_t i = 0; i < 2; ++i) {
        Vec(&own)[kHeldStates] = h[i];
        for (int s = 0; s < 2; ++s) {
          const Vec cos = splat(Turns ? shared.cos[t][first + s] : shared.decay.at[t]), real = own[s];
          own[s] = cos * real;
          if constexpr (Turns) {
            const Vec sin = splat(shared.sin[t][first + s]);
            own[s] = hn::MulAdd(sin, own[s + 2], own[s]);
            own[s + 2] = hn::NegMulAdd(sin, real, cos * own[s + 2]);
          } else {
            own[s + 2] = cos * own[s + 2];
          }
        }
        const size_t at = lane + i * lanes();
        const Vec value = load(written[t] + at);
        Vec sum = load(y[t] + at);
        for (int s = 0; s < kHeldStates; ++s) {
          sum = hn::MulAdd(splat(shared.q[t][n[s]]), own[s], sum);
          own[s] = hn::MulAdd(splat(shared.k[t][n[s]]), value, own[s]);
        }
        store(sum, y[t] + at);
      }
    }
    for (size_t i = 0; i < 2; ++i) {
      for (int s = 0; s < kHeldStates; ++s) store(h[i][s], state[n[s]] + (lane + i * lanes()));
    }
  }
}

void scan_group(const SsdForward& op, const HeadSubChunk& shared, int64_t group_index, GroupRow* state) {
  const SsdInputs& in = op.in;
  const ChannelGroup group(in.precision, in.sizes.head_size, group_index);
  const auto of_head = [&](const Rows& all) {
    const int64_t bytes = in.precision == Precision::fp32 ? 4 : 2;
    return Rows{static_cast<char*>(all.data) + bytes * shared.head * in.sizes.head_size, all.stride};
  };
  SubChunkRows written, y;
  group.load(of_head(in.rows.v), shared.sub_chunk.row, shared.rows, written.data());
  for (int t = 0; t < shared.rows; ++t) {
    for (size_t i = 0; i < kGroupChannels; i += lanes()) {
      const Vec v = load(written[t] + i);
      store(v * splat(shared.direct.at[t]), y[t] + i);
      store(v * splat(shared.lasting.at[t]), written[t] + i);
    }
  }
  for (const Rows& all : {in.rows.v, in.rows.z, op.y})
    group.prefetch(of_head(all), shared.sub_chunk.row + kSubChunkRows);
  for (int n = 0; n < shared.angles; n += kHeldStates / 2) advance<true>(shared, n, written, state, y);
  for (int n = 2 * shared.angles; n < shared.states; n += kHeldStates) advance<false>(shared, n, written, state, y);

  SubChunkRows& z = written;
  group.load(of_head(in.rows.z), shared.sub_chunk.row, shared.rows, z.data());
  for (int t = 0; t < shared.rows; ++t) {
    for (size_t i = 0; i < kGroupChannels; i += lanes()) store(load(y[t] + i) * silu(load(z[t] + i)), y[t] + i);
  }
  group.store(y.data(), shared.rows, of_head(op.y), shared.sub_chunk.row);
}

void scan_head(const SsdForward& op, int64_t sequence, int head) {
  const SsdInputs& in = op.in;
  const int64_t states = in.sizes.states, channels = in.sizes.head_size,
                groups = ChannelGroup::count_for(in.sizes.head_size);
  std::vector<GroupRow> state(groups * states);
  const auto with_slot = [&](auto* slot, const auto& body) {
    for (int64_t p = 0; slot != nullptr && p < channels; ++p) {
      for (int64_t n = 0; n < states; ++n)
        body(state[p / kGroupChannels * states + n].values[p % kGroupChannels],
             slot[(head * channels + p) * states + n]);
    }
  };
  with_slot(in.packing.slot_in(in.state_in, sequence, in.sizes.state_size()),
            [](float& own, float kept) { own = kept; });
  HeadSubChunk shared(in, head);
  for (int64_t index = in.packing.first_sub_chunk[sequence]; index < in.packing.first_sub_chunk[sequence + 1];
       ++index) {
    shared.load_sub_chunk(index);
    for (int64_t group = 0; group < groups; ++group) scan_group(op, shared, group, &state[group * states]);
  }
  with_slot(in.packing.slot_out(op.state_out, sequence, in.sizes.state_size()),
            [](float own, float& kept) { kept = own; });
}

}  // namespace
}  // namespace dnamamba::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dnamamba::kernels::cpu {

HWY_EXPORT(scan_head);

void run_ssd_forward(const SsdForward& op) {
  const int heads = op.in.sizes.heads;
  tbb::parallel_for(int64_t{0}, op.in.packing.sequences * heads, [&](int64_t task) {
    HWY_DYNAMIC_DISPATCH(scan_head)(op, task / heads, static_cast<int>(task % heads));
  });
}

}  // namespace dnamamba::kernels::cpu
#endif
