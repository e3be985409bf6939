// A warp's 16 rows of the dense arrays on either side of a projection.
#pragma once

#include "kernels/projections/weight_ring.cuh"

namespace dnamamba::kernels::cuda {

inline constexpr int kNarrowRun = 4, kWideRun = 8;
inline constexpr int kRoundRows = kRingWarps * kTile;

// A block takes every gridDim.x-th set of kRoundRows rows. Each set is a round.
DNAMAMBA_INLINE int rounds_for(int64_t rows) {
  return static_cast<int>(ceil_div(ceil_div(rows, kRoundRows) - blockIdx.x, gridDim.x));
}

inline int64_t ring_tasks(int64_t rows) {
  check_row_count(rows);
  return ceil_div(rows, kRoundRows);
}

struct WarpRows {
  int first = 0, count = 0;

  static DNAMAMBA_INLINE WarpRows of_round(int round, int64_t rows) {
    const int64_t first = (int64_t{round} * gridDim.x + blockIdx.x) * kRoundRows + warp_index() * kTile;
    return first < rows ? WarpRows{static_cast<int>(first), static_cast<int>(min(rows - first, int64_t{kTile}))}
                        : WarpRows{};
  }

  // A View of the warp's rows of a dense array, from that column on.
  template <class T>
  [[nodiscard]] DNAMAMBA_INLINE View<T> in(T* dense, int columns, int column = 0) const {
    return {dense, columns, where(row_index() < count, row_index() + first, -1), RowIndex{} + column};
  }

  // Prefetches one step of columns.
  template <class T>
  DNAMAMBA_INLINE void prefetch_step(const T* dense, int columns, int step) const {
    constexpr int kAtOnce = 2 * kPrefetchBytes / sizeof(T);
    Count<kStep / kAtOnce>{}.each([&](int i) {
      if (const int column = step * kStep + i * kAtOnce; column < columns) prefetch(in(dense, columns, column));
    });
  }
};

// A View of dense rows that ends at their last column. A lane takes `Run` adjacent channels at a time.
template <class T, int Run = kNarrowRun>
class Bounded {
  using Element = std::remove_const_t<T>;

 public:
  DNAMAMBA_INLINE explicit Bounded(const View<T>& view) {
    Count<kOwnRows>{}.each([&](int r) {
      const int column = view.columns.at[r][0] + Run * lane_column();
      first_[r] = address_of(view, view.rows.at[r][0], column);
      last_[r] = view.rows.at[r][0] < 0 ? -1 : view.stride - 1 - column;
    });
  }

  [[nodiscard]] DNAMAMBA_INLINE Fetched<Element> fetch(int fragment) const {
    Fetched<Element> x{};
    each_row(fragment, [&](int r, int room, T* at) { read_if_present(room, at, x.rows[r]); });
    return x;
  }

  DNAMAMBA_INLINE void store(int fragment, const MmaFragment& x) const {
    each_row(fragment, [&](int r, int room, T* at) { write_if_present(room, at, x.at[r]); });
  }

  // On Hopper the L2 cache adds, so nothing waits for a load. Each value is added to once, so the order cannot matter.
  DNAMAMBA_INLINE void add(int fragment, const MmaFragment& x) const {
    each_row(fragment, [&](int r, int room, T* at) {
#if __CUDA_ARCH__ >= 900
      asm volatile("{.reg .pred p; setp.ge.s32 p, %0, 0; @p red.global.add.v4.f32 [%1], {%2,%3,%4,%5};}"
                   :
                   : "r"(room), "l"(at), "f"(x.at[r][0]), "f"(x.at[r][1]), "f"(x.at[r][2]), "f"(x.at[r][3]));
#else
      Pack<float, kOwnColumns> before{};
      read_if_present(room, at, before);
      write_if_present(room, at, {before[0] + x.at[r][0], before[1] + x.at[r][1], before[2] + x.at[r][2], before[3] + x.at[r][3]});
#endif
    });
  }

  // These two need a `Run` of kWideRun.
  DNAMAMBA_INLINE void fetch_step(Fetched<bf16> (&x)[kStepFragments]) const {
    Count<kStepFragments / 2>{}.each([&](int i) {
      x[2 * i] = x[2 * i + 1] = {};
      each_row(2 * i,
               [&](int r, int room, T* at) { read_if_present(room, at, x[2 * i].rows[r], x[2 * i + 1].rows[r]); });
    });
  }

  DNAMAMBA_INLINE void store_step(const StepSums& x) const {
    Count<kStepFragments / 2>{}.each([&](int i) {
      each_row(2 * i, [&](int r, int room, T* at) { write_if_present(room, at, x[2 * i].at[r], x[2 * i + 1].at[r]); });
    });
  }

 private:
  DNAMAMBA_INLINE void each_row(int fragment, const auto& body) const {
    Count<kOwnRows>{}.each([&](int r) { body(r, last_[r] - fragment * kTile, first_[r] + fragment * kTile); });
  }

  T* first_[kOwnRows];
  int last_[kOwnRows];
};

template <class T>
using Wide = Bounded<T, kWideRun>;

// Ping-pong scheduling: the two warpgroups take turns at the tensor cores, if the ring has room for a whole turn.
// Otherwise they would often multiply at the same time, and then both store.
class Turns {
 public:
  DNAMAMBA_INLINE Turns(const WeightRing& ring, int steps)
      : group_(warp_index() / kGroupWarps), apply_(ring.holds(steps)) {
    if (group_ == 1) pass();
  }

  DNAMAMBA_INLINE void take() const {
    if (apply_) asm volatile("bar.sync %0, %1;" ::"r"(kFirstBarrier + group_), "n"(kRingWarps * kWarp) : "memory");
  }

  DNAMAMBA_INLINE void pass() const {
    if (apply_)
      asm volatile("bar.arrive %0, %1;" ::"r"(kFirstBarrier + 1 - group_), "n"(kRingWarps * kWarp) : "memory");
  }

  // Consumes the last pass(), which no turn follows.
  DNAMAMBA_INLINE void end() const {
    if (group_ == 0) take();
  }

 private:
  static constexpr int kFirstBarrier = 1 + kGroups;

  int group_;
  bool apply_;
};

// Rows as wide as the residual, rounded to bf16. They meet the weight's columns one step after another.
class HeldRows {
 public:
  using Step = Fetched<float>[kStepFragments];

  // `factor_for` is called with each step of them, and gives what to multiply it by.
  DNAMAMBA_INLINE HeldRows(const View<const float>& from, const auto& factor_for) : steps_(steps_in(from.stride)) {
    const Bounded rows(from);
    // Without a branch around the first step too, the compiler puts off its rounding and runs out of registers.
    Count<kMostSteps>{}.each([&](int step) {
      if (step >= steps_) return;
      Step x;
      Count<kStepFragments>{}.each([&](int k) { x[k] = rows.fetch(step * kStepFragments + k); });
      const PerRow factor = factor_for(x);
      Count<kStepFragments>{}.each([&](int k) { held_[step][k] = Op(x[k].values() * factor); });
    });
  }

  DNAMAMBA_INLINE void store(const View<bf16>& to, const PerRow& factor) const {
    const Bounded rows(to);
    each_step([&](int step) {
      Count<kStepFragments>{}.each(
          [&](int k) { rows.store(step * kStepFragments + k, held_[step][k].values() * factor); });
    });
  }

  DNAMAMBA_INLINE void multiply_by_next(WeightRing& ring, const Turns& turns, StepSums& sums) const {
    turns.take();
    each_step([&](int step) { ring.begin_next(held_[step], sums, step == 0); });
    turns.pass();
    ring.finish(sums);
  }

 private:
  static constexpr int kMostSteps = kMostFusedWidth / kStep;

  DNAMAMBA_INLINE void each_step(const auto& body) const {
    Count<kMostSteps>{}.each([&](int step) {
      if (step == 0 || step < steps_) body(step);
    });
  }

  int steps_;
  StepOperands held_[kMostSteps];
};

// Multiplies rows of any K by the block's strip, which is `Together` steps wide. They are read a step ahead. `see` is
// called with each step of them, `announce(rows)` before a round's last step, and `finish(rows, sums)` after it.
template <int Together>
DNAMAMBA_INLINE void multiply_deep_rows(WeightRing& ring, const void* x, int64_t rows, int size_k, const auto& see,
                                        const auto& announce, const auto& finish) {
  const auto* values = static_cast<const bf16*>(x);
  const int rounds = rounds_for(rows), steps = steps_in(size_k);
  WarpRows own = WarpRows::of_round(0, rows);
  Fetched<bf16> next[kStepFragments];
  Wide<const bf16>(own.in(values, size_k)).fetch_step(next);
  DNAMAMBA_ROLLED
  for (int round = 0; round < rounds; ++round) {
    const WarpRows following = WarpRows::of_round(round + 1, rows);
    MmaFragment sums[Together * kStepFragments] = {};
    DNAMAMBA_ROLLED
    for (int step = 0; step < steps; ++step) {
      StepOperands left;
      Count<kStepFragments>{}.each([&](int k) { left[k] = Op(next[k]); });
      const bool is_last = step + 1 == steps;
      const WarpRows ahead = is_last ? WarpRows{following} : WarpRows{own};
      Wide<const bf16>(ahead.in(values, size_k, is_last ? 0 : (step + 1) * kStep)).fetch_step(next);
      if (is_last) announce(own);
      Count<Together>{}.each(
          [&](int i) { ring.begin_next(left, part_of<kStepFragments>(sums, i * kStepFragments), i == 0); });
      see(left);
      ring.finish(sums);
    }
    finish(own, sums);
    own = following;
  }
}

// Calls body(fragment, what read(fragment) gave). Several reads start before the first is used.
template <int Fragments>
DNAMAMBA_INLINE void read_in_batches(const auto& read, const auto& body) {
  constexpr int kBatch = 4;
  Count<Fragments / kBatch>{}.each([&](int batch) {
    decltype(read(0)) x[kBatch];
    Count<kBatch>{}.each([&](int i) { x[i] = read(batch * kBatch + i); });
    Count<kBatch>{}.each([&](int i) { body(batch * kBatch + i, x[i]); });
  });
}

}  // namespace dnamamba::kernels::cuda
