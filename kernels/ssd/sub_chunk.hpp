// A sub-chunk is the positions of one head that fill a fragment's 16 rows: 16/R of them, once for each rank.
#pragma once

#include "kernels/rms_norm.hpp"
#include "kernels/ssd.hpp"
#include "kernels/tile/fragment.hpp"

namespace dnamamba::kernels::DNAMAMBA_BACK_END {

// What is known of a head at compile time. Values, states and angles are counted in fragments.
template <Rule Recurrence, class Element, int HeadValues = kAnyCount, int States = kAnyCount,
          int Angles = Recurrence == Rule::mamba3 ? kAnyCount : 0,
          int Rank = Recurrence == Rule::mamba3 ? kAnyCount : 1>
struct Shape {
  using T = Element;
  static constexpr Rule kRule = Recurrence;
  static constexpr bool kTuned = States != kAnyCount;
  // The delta rule feeds its rounding errors back, and its output norm magnifies them.
  static constexpr int kTerms = std::is_same_v<T, float> ? kExact : (kRule == Rule::delta ? 2 : 1);
  static constexpr int kMostStates = kTuned ? States : kMostHeadStates / kTile;
  static constexpr int kMostAngles = Angles == kAnyCount ? kMostStates / 2 : std::max(Angles, 1);
  // A state's rows of fragments with the probe's below them.
  static constexpr int kAggregateRows = kTuned ? HeadValues + (kRule == Rule::delta ? States : 1) : kAnyCount;
  static constexpr int kValues = HeadValues, kStates = States, kRank = Rank;
  using Op = Operand<kTerms>;
  using Gate = Silu<kTerms>;

  Count<States> states;
  Count<Angles> angles;
  Count<Rank> rank;
  Count<HeadValues> values;
  bool has_mimo_weights;

  static constexpr Home if_tuned(Home home) { return kTuned ? home : Home{Home::kDeviceMemory}; }

  static bool suits(const SsdInputs& in) {
    const SsdSizes& sizes = in.sizes;
    return (in.precision == Precision::fp32) == std::is_same_v<T, float> &&
           (!kTuned || (sizes.states == States * kTile && sizes.angles == Angles * kTile && sizes.rank == Rank &&
                        (in.parameters.mimo != nullptr) == (Rank > 1) && sizes.head_size == HeadValues * kTile &&
                        (kRule != Rule::mamba3 || sizes.heads <= kMostBiasedHeads)));
  }

  static Shape of(const SsdInputs& in) {
    const SsdSizes& sizes = in.sizes;
    return {{sizes.states / kTile},
            {sizes.angles / kTile},
            {sizes.rank},
            {sizes.head_size / kTile},
            in.parameters.mimo != nullptr};
  }

  [[nodiscard]] DNAMAMBA_INLINE bool mimo() const { return Rank == kAnyCount ? has_mimo_weights : Rank > 1; }
  [[nodiscard]] DNAMAMBA_INLINE int positions() const { return kTile / rank; }
  // Where a state's fragment of the p-th values and the n-th states lies in scratch.
  [[nodiscard]] DNAMAMBA_INLINE int place(int p, int n) const { return p * states + n; }
  [[nodiscard]] DNAMAMBA_SHARED int state_fragments() const {
    return kTuned ? HeadValues * States : values.value * states.value;
  }

  template <class Body>
  DNAMAMBA_INLINE void each_fragment(const Body& body) const {
    values.each([&](int p) { states.each([&](int n) { body(p, n); }); });
  }

  [[nodiscard]] DNAMAMBA_INLINE RowIndex row_position() const { return row_index() & (positions() - 1); }
  [[nodiscard]] DNAMAMBA_INLINE RowIndex row_rank() const { return row_index() / positions(); }
  [[nodiscard]] DNAMAMBA_INLINE ColumnIndex column_position() const { return column_index() & (positions() - 1); }

  // Masks for a fragment whose rows and columns are both positions. In earlier(), the column comes before the row.
  [[nodiscard]] DNAMAMBA_INLINE auto earlier() const { return column_position() < row_position(); }
  [[nodiscard]] DNAMAMBA_INLINE auto later() const { return row_position() < column_position(); }
  [[nodiscard]] DNAMAMBA_INLINE auto same_position() const { return equal(row_position(), column_position()); }

  template <class X>
  [[nodiscard]] DNAMAMBA_INLINE X sum_ranks(const X& x) const {
    return fold_rows(x, positions());
  }

  // Each rank's row of a dense [R, width].
  [[nodiscard]] DNAMAMBA_INLINE auto load_per_rank(const float* first, int width, int fragment) const {
    if constexpr (Rank == 1) {
      return load_row(first, fragment);
    } else {
      return load(View<const float>{first, 0, {}, row_rank() * width}, fragment);
    }
  }

  // Stores the gradient of such an array from its parts at each position.
  DNAMAMBA_INLINE void store_per_rank(float* first, int width, int fragment, const MmaFragment& parts) const {
    const Operand<1> same_rank(only(equal(row_rank(), column_index() / positions()), 1.F));
    store(View<float>{first, width, where(equal(row_position(), 0), row_rank(), -1), {}}, fragment,
          dots(same_rank, Operand<kExact>(parts).transposed()));
  }
};

struct Head {
  int index = 0;
  float dt_bias = 0, rate = 0, skip = 0;

  static DNAMAMBA_INLINE Head of(const SsdInputs& in, int index) {
    const auto parameter = [&](PerHead which) { return in.parameters.per_head[which * in.sizes.heads + index]; };
    return {index, parameter(kDtBias), exp_of(parameter(kDecayLog)), parameter(kSkip)};
  }
};

template <class S>
struct HeadSubChunk {
  using T = typename S::T;

  const SsdInputs& in;
  const S& shape;
  Head head;
  int row;
  int rest;  // positions from here to the end of the sequence

  [[nodiscard]] DNAMAMBA_INLINE auto present() const { return shape.row_position() < rest; }
  [[nodiscard]] DNAMAMBA_INLINE HeadSubChunk one_position_on() const { return {in, shape, head, row + 1, rest - 1}; }

  // With a rank stride of 0, all ranks see the same values.
  template <class Element = T>
  [[nodiscard]] DNAMAMBA_INLINE View<Element> view(const Rows& rows, int column, int rank_stride = 0) const {
    return {static_cast<Element*>(rows.data), static_cast<int>(rows.stride),
            where(present(), shape.row_position() + row, -1), shape.row_rank() * rank_stride + column};
  }

  // Keeps only the first rank's rows, so that a value which all ranks hold is written once.
  [[nodiscard]] DNAMAMBA_INLINE View<T> once(View<T> all) const {
    all.rows = where(equal(shape.row_rank(), 0), all.rows, -1);
    return all;
  }

  [[nodiscard]] DNAMAMBA_INLINE View<T> channels(const Rows& rows) const {
    return view(rows, head.index * shape.values * kTile);
  }
  [[nodiscard]] DNAMAMBA_INLINE View<T> steps(const Rows& rows, StepColumn group) const {
    return view(rows, group * in.sizes.heads + head.index);
  }

  [[nodiscard]] DNAMAMBA_INLINE auto keys(const Rows& rows) const {
    if constexpr (S::kRule == Rule::delta) {
      return view<float>(rows, head.index * shape.states * kTile);
    } else {
      return view(rows, 0, shape.states * kTile);
    }
  }

  DNAMAMBA_INLINE void prefetch_inputs(bool with_outputs) const {
    prefetch(keys(in.rows.k));
    prefetch(channels(in.rows.v));
    prefetch(view(S::kRule == Rule::mamba3 ? in.rows.turns : in.rows.steps, 0));
    if (!with_outputs) return;
    prefetch(keys(in.rows.q));
    prefetch(channels(in.rows.z));
  }
};

// Products of a sub-chunk's decays: from_start up to and including a position, to_end after it, and whole over all.
template <class S>
struct Decays {
  const S& shape;
  PerRow so_far;  // the logarithm of from_start
  PerRow from_start, to_end;
  float whole;

  DNAMAMBA_INLINE explicit Decays(const S& head_shape) : shape(head_shape) {}

  DNAMAMBA_INLINE void set(const PerRow& logs) {
    const PerColumn each = only(column_index() < shape.positions(), as_columns(logs));
    so_far = row_sums(where(shape.later(), 0.F, each));
    from_start = exp_of(so_far);
    to_end = exp_of(row_sums(only(shape.later(), each)));
    whole = exp_of(total(each));
  }

  // From each column's position to each row's later one, and 0 elsewhere.
  [[nodiscard]] DNAMAMBA_INLINE MmaFragment between() const {
    return only(shape.earlier(), exp_of(so_far - as_columns(so_far)));
  }

  // Returns the gradient of the log decays, from each factor times its own gradient. A position sums just the factors
  // that span it. A running sum of differences would be shorter, but would leave only rounding errors if decay is fast.
  [[nodiscard]] DNAMAMBA_INLINE PerRow backward(const MmaFragment& of_between, const PerRow& of_from_start,
                                                const PerRow& of_to_end, float of_whole) const {
    const PerColumn ending = as_columns(row_sums(of_between) + of_from_start) - column_sums(of_between);
    return row_sums(where(shape.earlier(), as_columns(of_to_end), ending)) + of_whole;
  }
};

// The gradients of one head's PerHead parameters, by row.
struct PerHeadSums {
  PerRow dt_bias{}, decay_log{}, skip{};
};

// Δ, which is 0 past the end of the sequence.
template <class S>
struct StepSize {
  PerRow before_softplus, delta;

  DNAMAMBA_INLINE StepSize(const HeadSubChunk<S>& sub_chunk, StepColumn column)
      : before_softplus(load_column(sub_chunk.steps(sub_chunk.in.rows.steps, column)) + sub_chunk.head.dt_bias),
        delta(only(sub_chunk.present(), softplus(before_softplus))) {}

  DNAMAMBA_INLINE void backward(const HeadSubChunk<S>& sub_chunk, StepColumn column, const PerRow& d_delta,
                                const Rows& d_steps, PerHeadSums& sums) const {
    const View<typename S::T> to = sub_chunk.once(sub_chunk.steps(d_steps, column));
    const PerRow d_dt = only(0 <= to.rows, d_delta * sigmoid(before_softplus));
    store_column(to, d_dt);
    sums.dt_bias += d_dt;
  }
};

// The states before each sub-chunk, which a backward pass reads as the operands that the forward pass used.
template <class S>
struct Entry {
  using Op = typename S::Op;

  float* first;

  DNAMAMBA_INLINE void put(int place, const Op& fragment) const { fragment.write(first + place * Op::kFloats); }
  [[nodiscard]] DNAMAMBA_INLINE Op get(int place) const { return Op::read(first + place * Op::kFloats); }
};

// Where a backward pass writes. Each head has its own columns of q's, k's and θ's gradients.
struct Gradients {
  Rows d_y;
  SsdRows d_rows;
};

}  // namespace dnamamba::kernels::DNAMAMBA_BACK_END
