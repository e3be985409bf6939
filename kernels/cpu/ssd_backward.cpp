// Mamba-2's backward pass, in the terms of ssd_sub_chunk-inl.hpp. With W[t,s] = w[t,s]·Δ[s], e = w[t,−1], l = W[last],
// M = W∘(q·kᵀ) + D, o the output before its gate, do = dy·silu(z), and dg′ the gradient of the state after:
//
//   dz = dy·o·silu′(z)              dv = Mᵀ·do + l∘(k·dg′)             dS = W∘(do·vᵀ)
//   dq = dS·k + (e∘do)·gᵀ           dk = dSᵀ·q + (l∘v)·dg′ᵀ            dg = e[last]·dg′ + qᵀ·(e∘do)
//
// The logarithm of a position's decay gets the gradients of those of W, e and l that span it. The other rules take the
// kernels of kernels/ssd/.
#include <tbb/parallel_for.h>

#include <cstring>
#include <functional>

#include "kernels/cpu/row_tasks.hpp"
#include "kernels/cpu/ssd_forward.hpp"
#include "kernels/cpu/target_dispatch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/ssd_backward.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/ssd_sub_chunk-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dnamamba::kernels::cpu::HWY_NAMESPACE {
namespace {

// out += left·right, where the last two are dense with that many columns, and left[r,j] is at r·RowStep + j·Step.
template <size_t Columns, size_t RowStep, size_t Step>
HWY_NOINLINE void add_gemm(const float* left, size_t rows, size_t count, const float* right, float* out) {
  constexpr size_t kVectors = std::min<size_t>(2, Columns / hn::MaxLanes(Floats())), kRows = kTileRows;
  for (size_t first = 0; first < rows; first += kRows) {
    for (size_t lane = 0; lane < Columns; lane += kVectors * lanes()) {
      Vec sums[kRows * kVectors];
      const auto at = [&](size_t i)
                          HWY_ATTR { return out + (first + i / kVectors) * Columns + lane + i % kVectors * lanes(); };
#pragma GCC unroll 16
      for (size_t i = 0; i < kRows * kVectors; ++i) sums[i] = load(at(i));
#pragma GCC unroll 2
      for (size_t j = 0; j < count; ++j) {
#pragma GCC unroll 16
        for (size_t i = 0; i < kRows * kVectors; ++i) {
          sums[i] = hn::MulAdd(splat(left[(first + i / kVectors) * RowStep + j * Step]),
                               load(right + j * Columns + lane + i % kVectors * lanes()), sums[i]);
        }
      }
#pragma GCC unroll 16
      for (size_t i = 0; i < kRows * kVectors; ++i) store(sums[i], at(i));
    }
  }
}

void scale_columns(ByPosition* rows, size_t count, const PerPosition& by) {
  for (size_t j = 0; j < count; ++j) {
    for (size_t t = 0; t < kSubChunkRows; t += lanes()) store(load(rows[j] + t) * load(by.at + t), rows[j] + t);
  }
}

class SubChunkBackward : public HeadSubChunk {
 public:
  using HeadSubChunk::HeadSubChunk;

  // Recomputes one head's state after the sub-chunk from the one before it.
  void recompute(const GroupRow* before, GroupRow* after) const {
    for (int64_t index = 0; index < ChannelGroup::count_for(in_.sizes.head_size); ++index) {
      alignas(64) SubChunkRows v;
      load_rows({in_.precision, in_.sizes.head_size, index}, in_.rows.v, v);
      advance(v, before + index * states_, after + index * states_);
    }
  }

  void begin_keys() {
    for (ByPosition* all : {+d_q_, +d_k_}) std::memset(all, 0, states_ * sizeof(ByPosition));
    std::memset(d_scores_, 0, sizeof(d_scores_));
  }

  // Takes the state's gradient back, and adds to the head's parameters'.
  void back_through_head(const SsdBackward& op, const GroupRow* state, GroupRow* d_state, float* d_per_head) {
    Sums sums;
    for (int64_t index = 0; index < ChannelGroup::count_for(in_.sizes.head_size); ++index)
      back_through_group(op, index, state + index * states_, d_state + index * states_, sums);
    back_through_steps(op, sums, d_per_head + head_);
  }

  // Writes a row for each position: q's gradient, and then k's.
  void finish_keys(float* to) {
    alignas(64) ByPosition d_scores_by_source[kSubChunkRows];
    transpose(d_scores_, kSubChunkRows, d_scores_by_source);
    add_gemm<kSubChunkRows, kSubChunkRows, 1>(k_by_state_[0], states_, kSubChunkRows, d_scores_by_source[0], d_q_[0]);
    add_gemm<kSubChunkRows, 1, kMostHeadStates>(q_[0], states_, kSubChunkRows, d_scores_[0], d_k_[0]);
    for (int t = 0; t < rows_; ++t, to += 2 * states_) {
      for (size_t n = 0; n < states_; ++n) to[n] = d_q_[n][t], to[states_ + n] = d_k_[n][t];
    }
  }

 private:
  // Over a head's channels: the gradients of M, and of the logarithms of e, l and the state's decay.
  struct Sums {
    alignas(64) ByPosition mixing[kSubChunkRows] = {};
    alignas(64) SubChunkRows entering = {}, leaving = {};
    float whole = 0;
  };

  void back_through_group(const SsdBackward& op, int64_t index, const GroupRow* state, GroupRow* d_state, Sums& sums) {
    const ChannelGroup group(in_.precision, in_.sizes.head_size, index);
    alignas(64) SubChunkRows v, z, d_out, d_v = {};
    load_rows(group, in_.rows.v, v);
    load_rows(group, in_.rows.z, z);
    load_rows(group, op.d_y, d_out);
    find_outputs(state, v, [&](int t, size_t i, Vec recalled, Vec out) HWY_ATTR {
      const Vec gate = load(z[t] + i), d_y = load(d_out[t] + i), d_own = d_y * silu(gate);
      store(d_y * out * silu_gradient(gate), z[t] + i);
      store(d_own, d_out[t] + i);
      add_product(d_own, recalled, sums.entering[t] + i);
    });
    store_rows(group, z, op.d_rows.z);

    add_gemm<kGroupChannels, kMostHeadStates, 1>(k_[0], kSubChunkRows, states_, d_state[0] + 0, d_v[0]);
    for (int t = 0; t < rows_; ++t) {
      for (size_t i = 0; i < kGroupChannels; i += lanes()) {
        store(load(d_v[t] + i) * splat(leaving_.at[t]), d_v[t] + i);
        add_product(load(d_v[t] + i), load(v[t] + i), sums.leaving[t] + i);
      }
    }
    add_gemm<kGroupChannels, 1, kSubChunkRows>(mixing_[0], kSubChunkRows, kSubChunkRows, d_out[0], d_v[0]);
    store_rows(group, d_v, op.d_rows.v);

    alignas(64) ByPosition by_channel[kGroupChannels];
    transpose(v, kGroupChannels, by_channel);
    add_gemm<kSubChunkRows, kGroupChannels, 1>(d_out[0], kSubChunkRows, kGroupChannels, by_channel[0], sums.mixing[0]);
    scale_columns(by_channel, kGroupChannels, leaving_);
    add_gemm<kSubChunkRows, kGroupChannels, 1>(d_state[0] + 0, states_, kGroupChannels, by_channel[0], d_k_[0]);

    for (int t = 0; t < rows_; ++t) {
      for (size_t i = 0; i < kGroupChannels; i += lanes())
        store(load(d_out[t] + i) * splat(entering_.at[t]), d_out[t] + i);
    }
    transpose(d_out, kGroupChannels, by_channel);
    add_gemm<kSubChunkRows, kGroupChannels, 1>(state[0] + 0, states_, kGroupChannels, by_channel[0], d_q_[0]);

    alignas(64) float d_whole[kGroupChannels] = {};
    for (size_t n = 0; n < states_; ++n) {
      for (size_t i = 0; i < kGroupChannels; i += lanes()) {
        const Vec decayed = load(d_state[n] + i) * splat(entering_.at[rows_ - 1]);
        // Over a long sequence with no gradient of its own, it would otherwise become denormal.
        store(hn::IfThenZeroElse(hn::Abs(decayed) < splat(0x1p-100F), decayed), d_state[n] + i);
        add_product(decayed, load(state[n] + i), d_whole + i);
      }
    }
    sums.whole += sum_of(d_whole);
    add_gemm<kGroupChannels, 1, kMostHeadStates>(q_[0], states_, kSubChunkRows, d_out[0], d_state[0] + 0);
  }

  template <size_t Count>
  static float sum_of(const float (&values)[Count]) {
    Vec sum = splat(0);
    for (size_t i = 0; i < Count; i += lanes()) sum = sum + load(values + i);
    return lane_sum(sum);
  }

  void back_through_steps(const SsdBackward& op, const Sums& sums, float* d_per_head) {
    // For each source s, the gradients of the logarithms of its weights from position t on.
    PerPosition later, spanning, d_log_decay;
    for (int s = 0; s < rows_; ++s) later.at[s] = sum_of(sums.leaving[s]);
    float ending = sums.whole, d_skip = 0;
    for (int t = rows_ - 1; t >= 0; --t) {
      for (size_t s = 0; s < kSubChunkRows; s += lanes()) {
        const Vec d_score = load(sums.mixing[t] + s) * load(weights_[t] + s);
        store(load(d_scores_[t] + s) + d_score, d_scores_[t] + s);
        add_product(d_score, load(scores_[t] + s), later.at + s);
        const auto is_earlier = hn::Iota(Floats(), static_cast<float>(s)) < splat(static_cast<float>(t));
        store(hn::IfThenElseZero(is_earlier, load(later.at + s)), spanning.at + s);
      }
      ending += sum_of(sums.entering[t]);
      d_log_decay.at[t] = ending + sum_of(spanning.at);
      d_skip += sums.mixing[t][t];
    }

    PerPosition d_dt = steps(kDt), d_rate;
    const Vec rate = splat(-std::exp(parameter(kDecayLog)));
    for (size_t t = 0; t < kSubChunkRows; t += lanes()) {
      const Vec delta = load(delta_.at + t), d_product = load(d_log_decay.at + t) * rate;
      const Vec gradient = sigmoid(load(d_dt.at + t) + splat(parameter(kDtBias)));
      store(hn::MulAdd(load(later.at + t), gradient / delta, d_product * gradient), d_dt.at + t);
      store(d_product * delta, d_rate.at + t);
    }
    for (int t = 0; t < rows_; ++t)
      write_floats(in_.precision, &d_dt.at[t], 1, op.d_rows.steps.data,
                   (sub_chunk_.row + t) * op.d_rows.steps.stride + head_);
    const int64_t heads = in_.sizes.heads;
    d_per_head[kDtBias * heads] += sum_of(d_dt.at);
    d_per_head[kDecayLog * heads] += sum_of(d_rate.at);
    d_per_head[kSkip * heads] += d_skip;
  }

  alignas(64) ByPosition d_q_[kMostHeadStates], d_k_[kMostHeadStates], d_scores_[kSubChunkRows];
};

// The backward pass of those heads of one sequence. `d_keys` has a row for each of the batch's.
void back_through_heads(const SsdBackward& op, int64_t sequence, int first_head, int end_head, float* d_keys,
                        float* d_per_head) {
  const SsdInputs& in = op.in;
  const Packing& packing = in.packing;
  const int64_t first = packing.first_sub_chunk[sequence], count = packing.first_sub_chunk[sequence + 1] - first;
  const HeadStates start(in.sizes, first_head, end_head, packing.slot_in(in.state_in, sequence, in.sizes.state_size()));
  HeadStates d_states(in.sizes, first_head, end_head,
                      packing.slot_out(op.d_state_out, sequence, in.sizes.state_size()));
  const int64_t of_all = std::ssize(start.values), of_head = of_all / (end_head - first_head);
  std::vector<GroupRow> entries(count * of_all);
  const auto entry = [&](int64_t index, int head) {
    return entries.data() + index * of_all + (head - first_head) * of_head;
  };

  std::ranges::copy(start.values, entry(0, first_head));
  for (int64_t index = 0; index + 1 < count; ++index) {
    SubChunkBackward own(in, packing.sub_chunk(first + index), /*outputs=*/false);
    for (int head = first_head; head < end_head; ++head) {
      own.set_head(head);
      own.prefetch({in.rows.v}, 1);
      own.recompute(entry(index, head), entry(index + 1, head));
    }
  }
  for (int64_t index = count - 1; index >= 0; --index) {
    const SubChunk sub_chunk = packing.sub_chunk(first + index);
    SubChunkBackward own(in, sub_chunk);
    own.begin_keys();
    for (int head = first_head; head < end_head; ++head) {
      own.set_head(head);
      own.prefetch({in.rows.v, in.rows.z, op.d_y, op.d_rows.v, op.d_rows.z}, -1);
      own.back_through_head(op, entry(index, head), &d_states.values[(head - first_head) * of_head], d_per_head);
    }
    own.finish_keys(d_keys + sub_chunk.row * 2 * in.sizes.states);
  }
  d_states.store(packing.slot_in(op.d_state_in, sequence, in.sizes.state_size()));
}

}  // namespace
}  // namespace dnamamba::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dnamamba::kernels::cpu {

HWY_EXPORT(back_through_heads);

void run(const SsdBackward& op, const Launch& launch) {
  const SsdInputs& in = op.in;
  if (in.sizes.rule != Rule::mamba2) return run_on_best_target(op, launch);
  // The parts fix the order of the sums over heads, so their number must not follow the threads'.
  constexpr int64_t kWantedTasks = 16, kTaskRows = 256;
  const int64_t rows = in.packing.rows, sequences = in.packing.sequences, heads = in.sizes.heads,
                states = in.sizes.states;
  const int64_t each = std::max<int64_t>(2, ceil_div(heads, ceil_div(kWantedTasks, sequences))),
                parts = ceil_div(heads, each);
  float *d_keys = launch.scratch(parts * rows * 2 * states),
        *d_per_head = launch.scratch(sequences * kPerHeadRows * heads);
  std::fill_n(d_per_head, sequences * kPerHeadRows * heads, 0.F);
  tbb::parallel_for(int64_t{0}, sequences * parts, [&](int64_t task) {
    const int64_t sequence = task / parts, part = task % parts;
    HWY_DYNAMIC_DISPATCH(back_through_heads)(
        op, sequence, static_cast<int>(part * each), static_cast<int>(std::min(heads, (part + 1) * each)),
        d_keys + part * rows * 2 * states, d_per_head + sequence * kPerHeadRows * heads);
  });
  sum_rows(d_per_head, sequences, kPerHeadRows * heads, op.d_parameters.per_head);
  for_each_task(rows, kTaskRows, [&](int64_t first, int64_t end) {
    for (int64_t row = first; row < end; ++row) {
      float* sums = d_keys + row * 2 * states;
      for (int64_t part = 1; part < parts; ++part)
        std::transform(sums, sums + 2 * states, sums + part * rows * 2 * states, sums, std::plus());
      write_floats(in.precision, sums, states, op.d_rows.q.data, row * op.d_rows.q.stride);
      write_floats(in.precision, sums + states, states, op.d_rows.k.data, row * op.d_rows.k.stride);
    }
  });
}

}  // namespace dnamamba::kernels::cpu
#endif
