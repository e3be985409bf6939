// Takes a head along a segment, a chunk at a time, for either recurrence.
//
// Both are linear in the state, so the segments of a long sequence can go side by side. A first walk finds what
// each gives from a zero state and, through the probe's rows, what it does to any other. Those are its link.
// Chain then replaces each link's state by the one that enters the segment. Gradients do the same from the right.
#pragma once

#include "kernels/ssd/delta_rule.hpp"
#include "kernels/ssd/mamba_rule.hpp"

namespace dnamamba::kernels::DNAMAMBA_BACK_END {

// Neighbouring heads read the same keys.
inline constexpr int kBlockHeads = 4;

// For the walks that have little but the state to hold.
template <class S>
constexpr Home in_registers(int squares) {
  return S::if_tuned({Home::kRegisters, squares <= (S::kTerms == 1 ? 12 : 8) ? 12 : 8, kBlockHeads, squares});
}

// For those whose other values would spill beside it.
template <class S>
inline constexpr Home kInSharedMemory = S::if_tuned({Home::kSharedMemory, 8, kBlockHeads});

template <class S>
using Core = std::conditional_t<S::kRule == Rule::delta, DeltaRule<S>, Ssd<S>>;

// The p-th 16 rows of a head's state in a slot. Without a slot they are absent.
template <class Float>
DNAMAMBA_INLINE View<Float> slot_rows(Float* slot, const HeadSizes& sizes, int head, int p) {
  return {
      slot, sizes.states, where(int{slot != nullptr}, row_channel() + (head * sizes.head_size + p * kTile), -1), {}};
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
  Head head;
  Tile start;
  int chunks;

  DNAMAMBA_INLINE Walk(const HeadInputs& inputs, const S& head_shape, int64_t task)
      : in(inputs),
        shape(head_shape),
        segment(task / in.sizes.heads),
        first_tile(in.packing.segment_first_tile[segment]),
        head(Head::of(in, static_cast<int>(task % in.sizes.heads))),
        start(in.packing.tile(first_tile)) {
    const int64_t room = (in.packing.segment_first_tile[segment + 1] - first_tile) * kTile;
    chunks = static_cast<int>(ceil_div(start.rest < room ? start.rest : room, shape.positions()));
  }

  [[nodiscard]] DNAMAMBA_INLINE bool is_first() const { return start.position == 0; }
  [[nodiscard]] DNAMAMBA_INLINE bool is_last() const { return start.rest <= int64_t{chunks} * shape.positions(); }
  [[nodiscard]] DNAMAMBA_INLINE bool is_whole() const { return is_first() && is_last(); }
  [[nodiscard]] DNAMAMBA_INLINE Shelf link(float* links) const {
    return link_of(links, in, start.sequence, segment, head.index);
  }

  [[nodiscard]] DNAMAMBA_INLINE Chunk<S> chunk(int index) const {
    const int done = index * shape.positions();
    return {in, shape, head, static_cast<int>(start.row) + done, static_cast<int>(start.rest) - done};
  }

  [[nodiscard]] DNAMAMBA_INLINE Entry<S> entry(float* entries, int index) const {
    const int64_t place = (first_tile * shape.rank + index) * in.sizes.heads + head.index;
    return {entries + place * shape.state_squares() * S::Op::kFloats};
  }

  // The state before that slab of the segment.
  [[nodiscard]] DNAMAMBA_INLINE Entry<S> slab_entry(int slab) const {
    const int64_t place = (first_tile / kSlabTiles + segment + slab) * in.sizes.heads + head.index;
    return {in.slab_states + place * shape.state_squares() * S::Op::kFloats};
  }

  // From the sequence's slot, or if it is split, from the segment's link.
  DNAMAMBA_INLINE void begin(const auto& state, const float* slot, float* links) const {
    if (!is_whole()) return copy(link(links), state, shape.values);
    shape.each_square(
        [&](int p, int n) { state.put(shape.place(p, n), load(slot_rows(slot, in.sizes, head.index, p), n)); });
  }

  DNAMAMBA_INLINE void finish(const auto& state, float* slot) const {
    if (slot == nullptr) return;
    shape.each_square(
        [&](int p, int n) { store(slot_rows(slot, in.sizes, head.index, p), n, state.get(shape.place(p, n))); });
  }

  DNAMAMBA_INLINE void copy(const auto& from, const auto& to, const auto& rows) const {
    rows.each(
        [&](int p) { shape.states.each([&](int n) { to.put(shape.place(p, n), from.get(shape.place(p, n))); }); });
  }

  DNAMAMBA_INLINE void forwards(bool with_outputs, const auto& body) const {
    DNAMAMBA_ROLLED
    for (int index = 0; index < chunks; ++index) {
      chunk(index + 1).prefetch_inputs(with_outputs);
      body(chunk(index), index);
    }
  }

  template <bool ReadsEntries>
  DNAMAMBA_INLINE void backwards(const Rows& d_y, float* entries, const auto& body) const {
    DNAMAMBA_ROLLED
    for (int index = chunks - 1; index >= 0; --index) {
      if (ReadsEntries) prefetch(entry(entries, index).first, shape.state_squares() * S::Op::kFloats);
      const Chunk<S> next = chunk(index > 0 ? index - 1 : 0);
      next.prefetch_inputs(true);
      prefetch(next.channels(d_y));
      body(chunk(index), entry(entries, index));
    }
  }
};

// Makes the links.
template <class S>
struct Advance {
  static constexpr Home kHome = in_registers<S>(S::kLinkRows * S::kStates);

  HeadInputs in;
  S shape;

  DNAMAMBA_INLINE void operator()(int64_t task, const auto& state) const {
    const Walk<S> walk(in, shape, task);
    if (walk.is_whole()) return;
    const Count<S::kLinkRows> rows{shape.values + in.sizes.probe_rows() / kTile};
    rows.each([&](int p) {
      shape.states.each([&](int n) {
        state.put(shape.place(p, n), p < shape.values ? Square{} : Core<S>::probe(shape, p - shape.values, n));
      });
    });
    walk.forwards(false, [&](const Chunk<S>& chunk, int /*index*/) {
      Core<S>::template of<false, true>(chunk).advance(state, rows, [](int, const Square&) {});
    });
    walk.copy(state, walk.link(in.links), rows);
  }
};

// Writes the state before each chunk to `entries`.
template <class S>
struct Replay {
  static constexpr Home kHome = in_registers<S>(S::kValues * S::kStates);

  HeadInputs in;
  S shape;
  float* entries;

  DNAMAMBA_INLINE void operator()(int64_t task, const auto& state) const {
    const Walk<S> walk(in, shape, task);
    walk.begin(state, in.packing.slot_in(in.state_in, walk.start.sequence, in.sizes.state_size()), in.links);
    walk.forwards(false, [&](const Chunk<S>& chunk, int index) {
      const Entry<S> entry = walk.entry(entries, index);
      Core<S>::template of<false, true>(chunk).advance(
          state, shape.values, [&](int place, const Square& h) { entry.put(place, typename S::Op(h)); });
    });
  }
};

// A task takes 16 rows of one head's state through one sequence's links.
template <class S>
struct Chain {
  static constexpr Home kHome = S::if_tuned({Home::kSharedMemory, 8});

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
    // NOLINTNEXTLINE(bugprone-implicit-widening-of-multiplication-result): the first factor is a sign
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
  static constexpr int kSquares = S::kValues * (S::kStates + Core<S>::kForwardRows);
  static constexpr Home kHome = kSquares <= 12 ? in_registers<S>(kSquares) : kInSharedMemory<S>;

  HeadsForward op;
  S shape;

  DNAMAMBA_INLINE void operator()(int64_t task, const auto& state) const {
    const HeadInputs& in = op.in;
    const Walk<S> walk(in, shape, task);
    walk.begin(state, in.packing.slot_in(in.state_in, walk.start.sequence, in.sizes.state_size()), in.links);
    walk.forwards(true, [&](const Chunk<S>& chunk, int index) {
      if (S::kGoesBackBySlabs && in.slab_states != nullptr && index % kSlabTiles == 0) {
        const Entry<S> entry = walk.slab_entry(index / kSlabTiles);
        shape.each_square(
            [&](int p, int n) { entry.put(shape.place(p, n), typename S::Op(state.get(shape.place(p, n)))); });
      }
      Core<S>::template of<true, true>(chunk).forward(state, op.y);
    });
    if (walk.is_last())
      walk.finish(state, in.packing.slot_out(op.state_out, walk.start.sequence, in.sizes.state_size()));
  }
};

// Makes the links of the state's gradient.
template <class S>
struct Retreat {
  static constexpr Home kHome = S::kRule == Rule::delta ? kInSharedMemory<S> : in_registers<S>(S::kValues * S::kStates);

  HeadInputs in;
  S shape;
  Rows d_y;
  float* entries;
  float* d_links;

  DNAMAMBA_INLINE void operator()(int64_t task, const auto& d_state) const {
    const Walk<S> walk(in, shape, task);
    if (walk.is_whole()) return;
    shape.each_square([&](int p, int n) { d_state.put(shape.place(p, n), Square{}); });
    walk.template backwards<S::kRule == Rule::delta>(d_y, entries, [&](const Chunk<S>& chunk, const Entry<S>& entry) {
      Core<S>::template of<true, false>(chunk).retreat(d_state, entry, d_y);
    });
    walk.copy(d_state, walk.link(d_links), shape.values);
  }
};

// Its op's d_parameters have a copy for each segment.
template <class S>
struct Backward {
  static constexpr Home kHome = kInSharedMemory<S>;

  HeadsBackward op;
  S shape;
  float* entries;
  float* d_links;

  DNAMAMBA_INLINE void operator()(int64_t task, const Shelf& d_state) const {
    const HeadInputs& in = op.in;
    const Walk<S> walk(in, shape, task);
    const int64_t sequence = walk.start.sequence, size = in.sizes.state_size();
    walk.begin(d_state, in.packing.slot_out(op.d_state_out, sequence, size), d_links);
    for (int i = 0; i < MimoSums<S>::squares(shape); ++i) d_state.put(shape.state_squares() + i, Square{});
    PerHeadSums sums;
    walk.template backwards<true>(op.d_y, entries, [&](const Chunk<S>& chunk, const Entry<S>& entry) {
      Core<S>::template of<true, true>(chunk).backward(d_state, entry, {op.d_y, op.d_rows}, sums);
    });
    if (walk.is_first()) walk.finish(d_state, in.packing.slot_in(op.d_state_in, sequence, size));

    const RowIndex which = row_index();
    store_column(View<float>{op.d_parameters.per_head + walk.segment * kPerHeadRows * in.sizes.heads + walk.head.index,
                             in.sizes.heads,
                             where(which < int{kPerHeadRows}, which, -1),
                             {}},
                 where(equal(which, int{kDtBias}), total(sums.dt_bias),
                       where(equal(which, int{kSkip}), total(sums.skip), total(sums.decay_log))));
    if (!shape.mimo()) return;
    const int64_t array = walk.segment * kMimoWeights * in.sizes.heads + walk.head.index;
    MimoSums<S>::write(shape, d_state, op.d_parameters.mimo + array * shape.rank * in.sizes.head_size, in.sizes.heads);
  }
};

}  // namespace dnamamba::kernels::DNAMAMBA_BACK_END
