// Takes a head along a segment, a sub-chunk at a time, for either recurrence.
//
// Where a sequence is split, a state pass makes each segment's aggregate: the probe's rows give its map. ScanAggregates
// then replaces each aggregate's state by the one that enters the segment.
#pragma once

#include "kernels/device/segment_scan.hpp"
#include "kernels/ssd/delta_rule.hpp"
#include "kernels/ssd/mamba_rule.hpp"

namespace dnamamba::kernels::DNAMAMBA_BACK_END {

// Neighbouring heads read the same keys.
inline constexpr int kBlockHeads = 4;

// The state stays in registers for the tasks that have little else to hold.
template <class S>
constexpr Home in_registers(int fragments) {
  return S::if_tuned({Home::kRegisters, fragments <= (S::kTerms == 1 ? 12 : 8) ? 12 : 8, kBlockHeads, fragments});
}

// It stays in shared memory for those whose other values would spill beside it.
template <class S>
inline constexpr Home kInSharedMemory = S::if_tuned({Home::kSharedMemory, 8, kBlockHeads});

template <class S>
using Core = std::conditional_t<S::kRule == Rule::delta, DeltaRule<S>, MambaRule<S>>;

// The p-th 16 rows of a head's state in a slot. Without a slot they are absent.
template <class Float>
DNAMAMBA_INLINE View<Float> slot_rows(Float* slot, const SsdSizes& sizes, int head, int p) {
  return {
      slot, sizes.states, where(int{slot != nullptr}, row_channel() + (head * sizes.head_size + p * kTile), -1), {}};
}

DNAMAMBA_INLINE Scratch aggregate_of(float* aggregates, const SsdInputs& in, int64_t sequence, int64_t segment,
                                     int head) {
  const int64_t first = in.packing.first_segment[sequence];
  return {aggregates +
          ((2 * (first - sequence) + segment - first) * in.sizes.heads + head) * in.sizes.aggregate_size()};
}

template <class S>
struct SegmentLoop {
  const SsdInputs& in;
  const S& shape;
  int64_t segment, first_sub_chunk;
  Head head;
  SubChunk start;
  int sub_chunks;

  DNAMAMBA_INLINE SegmentLoop(const SsdInputs& inputs, const S& head_shape, int64_t task)
      : in(inputs),
        shape(head_shape),
        segment(task / in.sizes.heads),
        first_sub_chunk(in.packing.segment_first_sub_chunk[segment]),
        head(Head::of(in, static_cast<int>(task % in.sizes.heads))),
        start(in.packing.sub_chunk(first_sub_chunk)) {
    const int64_t room = (in.packing.segment_first_sub_chunk[segment + 1] - first_sub_chunk) * kSubChunkRows;
    sub_chunks = static_cast<int>(ceil_div(start.rest < room ? start.rest : room, shape.positions()));
  }

  [[nodiscard]] DNAMAMBA_INLINE bool is_first() const { return start.position == 0; }
  [[nodiscard]] DNAMAMBA_INLINE bool is_last() const { return start.rest <= int64_t{sub_chunks} * shape.positions(); }
  [[nodiscard]] DNAMAMBA_INLINE bool is_whole() const { return is_first() && is_last(); }
  [[nodiscard]] DNAMAMBA_INLINE Scratch aggregate(float* aggregates) const {
    return aggregate_of(aggregates, in, start.sequence, segment, head.index);
  }

  [[nodiscard]] DNAMAMBA_INLINE HeadSubChunk<S> sub_chunk(int index) const {
    const int done = index * shape.positions();
    return {in, shape, head, static_cast<int>(start.row) + done, static_cast<int>(start.rest) - done};
  }

  [[nodiscard]] DNAMAMBA_INLINE Entry<S> entry(float* entries, int index) const {
    const int64_t place = (first_sub_chunk * shape.rank + index) * in.sizes.heads + head.index;
    return {entries + place * shape.state_fragments() * S::Op::kFloats};
  }

  // Loads the state from the sequence's slot, or if the sequence is split, from the segment's aggregate.
  DNAMAMBA_INLINE void begin(const auto& state, const float* slot, float* aggregates) const {
    if (!is_whole()) return copy(aggregate(aggregates), state, shape.values);
    shape.each_fragment(
        [&](int p, int n) { state.put(shape.place(p, n), load(slot_rows(slot, in.sizes, head.index, p), n)); });
  }

  DNAMAMBA_INLINE void finish(const auto& state, float* slot) const {
    if (slot == nullptr) return;
    shape.each_fragment(
        [&](int p, int n) { store(slot_rows(slot, in.sizes, head.index, p), n, state.get(shape.place(p, n))); });
  }

  DNAMAMBA_INLINE void copy(const auto& from, const auto& to, const auto& rows) const {
    rows.each(
        [&](int p) { shape.states.each([&](int n) { to.put(shape.place(p, n), from.get(shape.place(p, n))); }); });
  }

  DNAMAMBA_INLINE void forwards(bool with_outputs, const auto& body) const {
    DNAMAMBA_ROLLED
    for (int index = 0; index < sub_chunks; ++index) {
      sub_chunk(index + 1).prefetch_inputs(with_outputs);
      body(sub_chunk(index), index);
    }
  }

  template <bool ReadsEntries>
  DNAMAMBA_INLINE void backwards(const Rows& d_y, float* entries, const auto& body) const {
    DNAMAMBA_ROLLED
    for (int index = sub_chunks - 1; index >= 0; --index) {
      if (ReadsEntries) prefetch(entry(entries, index).first, shape.state_fragments() * S::Op::kFloats);
      const HeadSubChunk<S> next = sub_chunk(index > 0 ? index - 1 : 0);
      next.prefetch_inputs(true);
      prefetch(next.channels(d_y));
      body(sub_chunk(index), entry(entries, index));
    }
  }
};

// Makes the aggregates.
template <class S>
struct StatePassForward {
  static constexpr Home kHome = in_registers<S>(S::kAggregateRows * S::kStates);

  SsdInputs in;
  S shape;

  DNAMAMBA_INLINE void operator()(int64_t task, const auto& state) const {
    const SegmentLoop<S> loop(in, shape, task);
    if (loop.is_whole()) return;
    const Count<S::kAggregateRows> rows{shape.values + in.sizes.probe_rows() / kTile};
    rows.each([&](int p) {
      shape.states.each([&](int n) {
        state.put(shape.place(p, n), p < shape.values ? MmaFragment{} : Core<S>::probe(shape, p - shape.values, n));
      });
    });
    loop.forwards(false, [&](const HeadSubChunk<S>& sub_chunk, int /*index*/) {
      Core<S>::template of<false, true>(sub_chunk).update_state(state, rows, [](int, const MmaFragment&) {});
    });
    loop.copy(state, loop.aggregate(in.aggregates), rows);
  }
};

// Writes the state before each sub-chunk to `entries`.
template <class S>
struct Recompute {
  static constexpr Home kHome = in_registers<S>(S::kValues * S::kStates);

  SsdInputs in;
  S shape;
  float* entries;

  DNAMAMBA_INLINE void operator()(int64_t task, const auto& state) const {
    const SegmentLoop<S> loop(in, shape, task);
    loop.begin(state, in.packing.slot_in(in.state_in, loop.start.sequence, in.sizes.state_size()), in.aggregates);
    loop.forwards(false, [&](const HeadSubChunk<S>& sub_chunk, int index) {
      const Entry<S> entry = loop.entry(entries, index);
      Core<S>::template of<false, true>(sub_chunk).update_state(
          state, shape.values, [&](int place, const MmaFragment& h) { entry.put(place, typename S::Op(h)); });
    });
  }
};

// A task takes 16 rows of one head's state through one sequence's aggregates.
template <class S>
struct ScanAggregates {
  static constexpr Home kHome = S::if_tuned({Home::kSharedMemory, 8});

  SsdInputs in;
  S shape;
  bool gradient;
  float* aggregates;
  const float* slots;

  struct State {
    MmaFragment at[S::kMostStates];
  };

  // An aggregate is too large for registers, so it is only prefetched.
  struct Aggregate {
    Scratch probed, own;
  };

  DNAMAMBA_INLINE void operator()(int64_t task, const Scratch& /*unused*/) const {
    const int p = static_cast<int>(task % shape.values), head = static_cast<int>(task / shape.values % in.sizes.heads);
    const int64_t sequence = task / shape.values / in.sizes.heads;
    const int64_t first = in.packing.first_segment[sequence], count = in.packing.first_segment[sequence + 1] - first;
    if (count == 1) return;
    const int64_t size = in.sizes.state_size();
    const float* slot =
        gradient ? in.packing.slot_out(slots, sequence, size) : in.packing.slot_in(slots, sequence, size);
    State initial{};
    shape.states.each([&](int n) { initial.at[n] = load(slot_rows(slot, in.sizes, head, p), n); });

    const int64_t begin = gradient ? first + count - 1 : first;
    // NOLINTNEXTLINE(bugprone-implicit-widening-of-multiplication-result): the first factor is a sign
    const int64_t stride = (gradient ? -1 : 1) * in.sizes.heads * in.sizes.aggregate_size();
    float* own = aggregate_of(aggregates, in, sequence, begin, head).first + shape.place(p, 0) * kFragmentFloats;
    float* probed =
        aggregate_of(in.aggregates, in, sequence, begin, head).first + shape.state_fragments() * kFragmentFloats;
    scan_aggregates<1>(
        count, initial,
        [&](int64_t step) {
          constexpr int kAhead = 4;
          if (step + kAhead < count) {
            prefetch(own + (step + kAhead) * stride, shape.states * kFragmentFloats);
            prefetch(probed + (step + kAhead) * stride, in.sizes.probe_rows() * in.sizes.states);
          }
          return Aggregate{{probed + step * stride}, {own + step * stride}};
        },
        [&](const Aggregate& aggregate, State& state) {
          Core<S>::carry(shape, aggregate.probed, gradient, state.at);
          shape.states.each([&](int n) { state.at[n] += aggregate.own.get(n); });
        },
        [&](int64_t step, const State& state) {
          shape.states.each([&](int n) { Scratch{own + step * stride}.put(n, state.at[n]); });
        });
  }
};

template <class S>
struct Forward {
  static constexpr int kFragments = S::kValues * (S::kStates + Core<S>::kForwardRows);
  static constexpr Home kHome = kFragments <= 12 ? in_registers<S>(kFragments) : kInSharedMemory<S>;

  SsdForward op;
  S shape;

  DNAMAMBA_INLINE void operator()(int64_t task, const auto& state) const {
    const SsdInputs& in = op.in;
    const SegmentLoop<S> loop(in, shape, task);
    loop.begin(state, in.packing.slot_in(in.state_in, loop.start.sequence, in.sizes.state_size()), in.aggregates);
    loop.forwards(true, [&](const HeadSubChunk<S>& sub_chunk, int /*index*/) {
      Core<S>::template of<true, true>(sub_chunk).forward(state, op.y);
    });
    if (loop.is_last())
      loop.finish(state, in.packing.slot_out(op.state_out, loop.start.sequence, in.sizes.state_size()));
  }
};

// Makes the aggregates of the state's gradient.
template <class S>
struct StatePassBackward {
  static constexpr Home kHome = S::kRule == Rule::delta ? kInSharedMemory<S> : in_registers<S>(S::kValues * S::kStates);

  SsdInputs in;
  S shape;
  Rows d_y;
  float* entries;
  float* d_aggregates;

  DNAMAMBA_INLINE void operator()(int64_t task, const auto& d_state) const {
    const SegmentLoop<S> loop(in, shape, task);
    if (loop.is_whole()) return;
    shape.each_fragment([&](int p, int n) { d_state.put(shape.place(p, n), MmaFragment{}); });
    loop.template backwards<S::kRule == Rule::delta>(
        d_y, entries, [&](const HeadSubChunk<S>& sub_chunk, const Entry<S>& entry) {
          Core<S>::template of<true, false>(sub_chunk).update_state_gradient(d_state, entry, d_y);
        });
    loop.copy(d_state, loop.aggregate(d_aggregates), shape.values);
  }
};

// Its op's d_parameters have a copy for each segment.
template <class S>
struct Backward {
  static constexpr Home kHome = kInSharedMemory<S>;

  SsdBackward op;
  S shape;
  float* entries;
  float* d_aggregates;

  DNAMAMBA_INLINE void operator()(int64_t task, const Scratch& d_state) const {
    const SsdInputs& in = op.in;
    const SegmentLoop<S> loop(in, shape, task);
    const int64_t sequence = loop.start.sequence, size = in.sizes.state_size();
    loop.begin(d_state, in.packing.slot_out(op.d_state_out, sequence, size), d_aggregates);
    for (int i = 0; i < MimoSums<S>::fragments(shape); ++i) d_state.put(shape.state_fragments() + i, MmaFragment{});
    PerHeadSums sums;
    loop.template backwards<true>(op.d_y, entries, [&](const HeadSubChunk<S>& sub_chunk, const Entry<S>& entry) {
      Core<S>::template of<true, true>(sub_chunk).backward(d_state, entry, {op.d_y, op.d_rows}, sums);
    });
    if (loop.is_first()) loop.finish(d_state, in.packing.slot_in(op.d_state_in, sequence, size));

    const RowIndex which = row_index();
    store_column(View<float>{op.d_parameters.per_head + loop.segment * kPerHeadRows * in.sizes.heads + loop.head.index,
                             in.sizes.heads,
                             where(which < int{kPerHeadRows}, which, -1),
                             {}},
                 where(equal(which, int{kDtBias}), total(sums.dt_bias),
                       where(equal(which, int{kSkip}), total(sums.skip), total(sums.decay_log))));
    if (!shape.mimo()) return;
    const int64_t array = loop.segment * kMimoWeights * in.sizes.heads + loop.head.index;
    MimoSums<S>::write(shape, d_state, op.d_parameters.mimo + array * shape.rank * in.sizes.head_size, in.sizes.heads);
  }
};

}  // namespace dnamamba::kernels::DNAMAMBA_BACK_END
