// Takes a head along a segment, a chunk at a time, for either recurrence.
//
// Both are linear in the state, so the segments of a long sequence can go side by side. A first walk finds what
// each gives from a zero state and, through the probe's rows, what it does to any other. Those are its link.
// Chain then replaces each link's state by the one that enters the segment. Gradients do the same from the right.
#pragma once

#include "kernels/chunked/delta_rule.hpp"
#include "kernels/chunked/ssd.hpp"

namespace dnamamba::kernels::DNAMAMBA_BACK_END {

#ifndef FORWARD_WARPS
#define FORWARD_WARPS 12
#endif
#ifndef BACKWARD_WARPS
#define BACKWARD_WARPS 8
#endif

template <class S>
using Core = std::conditional_t<S::kRule == Rule::delta, DeltaRule<S>, Ssd<S>>;

// The p-th 16 rows of a head's state in a slot. Without a slot they are absent.
template <class Float>
DNAMAMBA_INLINE View<Float> slot_rows(Float* slot, const HeadSizes& sizes, int head, int p) {
  if (slot == nullptr) return {nullptr, RowIndex{} - 1};
  return {slot + (int64_t{head} * sizes.head_size + int64_t{p} * kTile) * sizes.states, row_channel() * sizes.states};
}

DNAMAMBA_INLINE Shelf link_of(float* links, const HeadInputs& in, int64_t sequence, int64_t segment, int head) {
  const int64_t first = in.packing.first_segment[sequence];
  return {links + ((2 * (first - sequence) + segment - first) * in.sizes.heads + head) * in.sizes.link_size()};
}

template <class S>
struct Walk {
  const HeadInputs& in;
  const S& shape;
  int64_t segment, first_tile;
  int head;
  Tile start;
  int64_t chunks;

  DNAMAMBA_INLINE Walk(const HeadInputs& inputs, const S& head_shape, int64_t task)
      : in(inputs),
        shape(head_shape),
        segment(task / in.sizes.heads),
        first_tile(in.packing.segment_first_tile[segment]),
        head(static_cast<int>(task % in.sizes.heads)),
        start(in.packing.tile(first_tile)) {
    const int64_t room = (in.packing.segment_first_tile[segment + 1] - first_tile) * kTile;
    chunks = ceil_div(start.rest < room ? start.rest : room, shape.positions());
  }

  [[nodiscard]] DNAMAMBA_INLINE bool is_first() const { return start.position == 0; }
  [[nodiscard]] DNAMAMBA_INLINE bool is_last() const { return start.rest <= chunks * shape.positions(); }
  [[nodiscard]] DNAMAMBA_INLINE bool is_whole() const { return is_first() && is_last(); }
  [[nodiscard]] DNAMAMBA_INLINE Shelf link(float* links) const {
    return link_of(links, in, start.sequence, segment, head);
  }

  [[nodiscard]] DNAMAMBA_INLINE Chunk<S> chunk(int64_t index) const {
    const int64_t rest = start.rest - index * shape.positions();
    return {in, shape, head, start.row + index * shape.positions(), rest > kTile ? kTile + 1 : static_cast<int>(rest)};
  }

  [[nodiscard]] DNAMAMBA_INLINE Entry<S> entry(float* entries, int64_t index) const {
    if (entries == nullptr) return {nullptr};
    const int64_t place = (first_tile * shape.rank + index) * in.sizes.heads + head;
    return {entries + place * shape.state_squares() * S::Op::kFloats};
  }

  // From the sequence's slot, or if it is split, from the segment's link.
  DNAMAMBA_INLINE void begin(const Shelf& state, const float* slot, float* links) const {
    if (!is_whole()) return copy(link(links), state, shape.state_squares());
    shape.values.each([&](int p) {
      shape.states.each([&](int n) { state.put(shape.place(p, n), load(slot_rows(slot, in.sizes, head, p), n)); });
    });
  }

  DNAMAMBA_INLINE void finish(const Shelf& state, float* slot) const {
    if (slot == nullptr) return;
    shape.values.each([&](int p) {
      shape.states.each([&](int n) { store(slot_rows(slot, in.sizes, head, p), n, state.get(shape.place(p, n))); });
    });
  }

  static DNAMAMBA_INLINE void copy(const Shelf& from, const Shelf& to, int squares) {
    for (int i = 0; i < squares; ++i) to.put(i, from.get(i));
  }

  static DNAMAMBA_INLINE void clear(const Shelf& shelf, int first, int end) {
    for (int i = first; i < end; ++i) shelf.put(i, Square{});
  }

  template <class Body>
  DNAMAMBA_INLINE void forwards(bool with_outputs, const Body& body) const {
    DNAMAMBA_ROLLED
    for (int64_t index = 0; index < chunks; ++index) {
      if (index + 1 < chunks) chunk(index + 1).prefetch_inputs(with_outputs);
      body(chunk(index), index);
    }
  }

  template <class Body>
  DNAMAMBA_INLINE void backwards(const Rows& d_y, float* entries, const Body& body) const {
    DNAMAMBA_ROLLED
    for (int64_t index = chunks - 1; index >= 0; --index) {
      if (entries != nullptr) prefetch(entry(entries, index).first, shape.state_squares() * S::Op::kFloats);
      if (index > 0) {
        const Chunk<S> next = chunk(index - 1);
        next.prefetch_inputs(true);
        prefetch(next.once(next.channels(d_y)), in.sizes.head_size);
      }
      body(chunk(index), entry(entries, index));
    }
  }
};

// With `entries`, writes the state before each chunk there. Without, makes the links.
template <class S>
struct Advance {
  static constexpr bool kTuned = S::kTuned;
  static constexpr int kResidentWarps = FORWARD_WARPS;

  HeadInputs in;
  S shape;
  float* entries;

  DNAMAMBA_INLINE void operator()(int64_t task, const Shelf& state) const {
    const Walk<S> walk(in, shape, task);
    const bool links = entries == nullptr;
    if (links && walk.is_whole()) return;
    const int row_squares = shape.values + (links ? in.sizes.probe_rows() / kTile : 0);
    if (links) {
      walk.clear(state, 0, shape.state_squares());
      for (int p = shape.values; p < row_squares; ++p) {
        shape.states.each([&](int n) { state.put(shape.place(p, n), Core<S>::probe(shape, p - shape.values, n)); });
      }
    } else {
      walk.begin(state, in.packing.slot_in(in.state_in, walk.start.sequence, in.sizes.state_size()), in.links);
    }
    walk.forwards(false, [&](const Chunk<S>& chunk, int64_t index) {
      Core<S>::template of<false, true>(chunk).advance(state, row_squares, walk.entry(entries, index));
    });
    if (links) walk.copy(state, walk.link(in.links), row_squares * shape.states);
  }
};

// A task takes 16 rows of one head's state through one sequence's links.
template <class S>
struct Chain {
  static constexpr bool kTuned = S::kTuned;
  static constexpr int kResidentWarps = 8;

  HeadInputs in;
  S shape;
  bool gradient;
  float* links;
  const float* slots;

  DNAMAMBA_INLINE void operator()(int64_t task, const Shelf& /*unused*/) const {
    const int p = static_cast<int>(task % shape.values), head = static_cast<int>(task / shape.values % in.sizes.heads);
    const int64_t sequence = task / shape.values / in.sizes.heads;
    const int64_t first = in.packing.first_segment[sequence], count = in.packing.first_segment[sequence + 1] - first;
    if (count == 1) return;
    const int64_t size = in.sizes.state_size();
    const float* slot =
        gradient ? in.packing.slot_out(slots, sequence, size) : in.packing.slot_in(slots, sequence, size);
    Square state[S::kMostStates];
    shape.states.each([&](int n) { state[n] = load(slot_rows(slot, in.sizes, head, p), n); });

    const int64_t begin = gradient ? first + count - 1 : first;
    const int64_t stride = (gradient ? -1 : 1) * in.sizes.heads * in.sizes.link_size();
    Shelf own{link_of(links, in, sequence, begin, head).first + shape.place(p, 0) * kSquareFloats};
    Shelf probed{link_of(in.links, in, sequence, begin, head).first + shape.state_squares() * kSquareFloats};
    for (int64_t done = 0; done < count; ++done, own.first += stride, probed.first += stride) {
      constexpr int kAhead = 4;
      if (done + kAhead < count) {
        prefetch(own.first + kAhead * stride, shape.states * kSquareFloats);
        prefetch(probed.first + kAhead * stride, in.sizes.probe_rows() * in.sizes.states);
      }
      Square entering[S::kMostStates];
      shape.states.each([&](int n) { entering[n] = state[n]; });
      Core<S>::carry(shape, probed, gradient, state);
      shape.states.each([&](int n) { state[n] += own.get(n); });
      shape.states.each([&](int n) { own.put(n, entering[n]); });
    }
  }
};

template <class S>
struct Forward {
  static constexpr bool kTuned = S::kTuned;
  static constexpr int kResidentWarps = FORWARD_WARPS;

  HeadsForward op;
  S shape;

  DNAMAMBA_INLINE void operator()(int64_t task, const Shelf& state) const {
    const HeadInputs& in = op.in;
    const Walk<S> walk(in, shape, task);
    walk.begin(state, in.packing.slot_in(in.state_in, walk.start.sequence, in.sizes.state_size()), in.links);
    walk.forwards(true, [&](const Chunk<S>& chunk, int64_t /*index*/) {
      Core<S>::template of<true, true>(chunk).forward(state, op.y);
    });
    if (walk.is_last())
      walk.finish(state, in.packing.slot_out(op.state_out, walk.start.sequence, in.sizes.state_size()));
  }
};

// Makes the links of the state's gradient.
template <class S>
struct Retreat {
  static constexpr bool kTuned = S::kTuned;
  static constexpr int kResidentWarps = FORWARD_WARPS;

  HeadInputs in;
  S shape;
  Rows d_y;
  float* entries;
  float* d_links;

  DNAMAMBA_INLINE void operator()(int64_t task, const Shelf& d_state) const {
    const Walk<S> walk(in, shape, task);
    if (walk.is_whole()) return;
    walk.clear(d_state, 0, shape.state_squares());
    walk.backwards(d_y, S::kRule == Rule::delta ? entries : nullptr, [&](const Chunk<S>& chunk, const Entry<S>& entry) {
      Core<S>::template of<true, false>(chunk).retreat(d_state, entry, d_y);
    });
    walk.copy(d_state, walk.link(d_links), shape.state_squares());
  }
};

// Its op's d_parameters have a copy for each segment.
template <class S>
struct Backward {
  static constexpr bool kTuned = S::kTuned;
  static constexpr int kResidentWarps = BACKWARD_WARPS;

  HeadsBackward op;
  S shape;
  float* entries;
  float* d_links;

  DNAMAMBA_INLINE void operator()(int64_t task, const Shelf& d_state) const {
    const HeadInputs& in = op.in;
    const Walk<S> walk(in, shape, task);
    const int64_t sequence = walk.start.sequence, size = in.sizes.state_size();
    const int mimo_squares = shape.mimo() ? kMimoWeights * shape.values : 0;
    walk.begin(d_state, in.packing.slot_out(op.d_state_out, sequence, size), d_links);
    walk.clear(d_state, shape.state_squares(), shape.state_squares() + mimo_squares);
    PerHeadSums sums;
    walk.backwards(op.d_y, entries, [&](const Chunk<S>& chunk, const Entry<S>& entry) {
      Core<S>::template of<true, true>(chunk).backward(d_state, entry, {op.d_y, op.d_rows}, sums);
    });
    if (walk.is_first()) walk.finish(d_state, in.packing.slot_in(op.d_state_in, sequence, size));

    const RowIndex which = row_index();
    store_column(View<float>{op.d_parameters.per_head + walk.segment * kPerHeadRows * in.sizes.heads + walk.head,
                             where(which < int{kPerHeadRows}, which * in.sizes.heads, -1)},
                 where(equal(which, int{kDtBias}), total(sums.dt_bias),
                       where(equal(which, int{kSkip}), total(sums.skip), total(sums.decay_log))));
    for (int i = 0; i < mimo_squares; ++i) {
      const int64_t array = (walk.segment * kMimoWeights + i / shape.values) * in.sizes.heads + walk.head;
      shape.store_per_rank(op.d_parameters.mimo + array * shape.rank * in.sizes.head_size, in.sizes.head_size,
                           i % shape.values, d_state.get(shape.state_squares() + i));
    }
  }
};

}  // namespace dnamamba::kernels::DNAMAMBA_BACK_END
