// What the fused Mamba-2 and Mamba-3 share: a warp's 32 rows of a head's state, in registers, a tile at a time.
// kernels/ssd/mamba_rule.hpp has the products; here they are transposed.
#pragma once

#include "kernels/fused/main_loop.cuh"

namespace dnamamba::kernels::cuda {

inline constexpr int kStateSquares = 4, kFusedHeadStates = kStateSquares * kTile;
using Keys = Panel<kStateSquares>;

// One value for each of a slab's positions, spread over a warp: 2·lane and the next.
using Pair = Values<float, 1, 2>;

DNAMAMBA_INLINE Pair load_pair(const float* by_position) {
  const auto two = load_pack<2>(by_position + 2 * lane());
  return {{{two[0], two[1]}}};
}

DNAMAMBA_INLINE void store_pair(float* by_position, const Pair& x) {
  store_pack(by_position + 2 * lane(), Pack<float, 2>{{x.at[0][0], x.at[0][1]}});
}

// Δ, which is 0 where the leg has no row of its own.
DNAMAMBA_INLINE Pair step_sizes(const float* dt, float bias, const Slab& slab) {
  const int first = 2 * (lane() % kCore), rows = slab.visits[lane() / kCore].own_rows();
  return only(Values<int, 1, 2>{{{first, first + 1}}} < rows,
              map([](float x) { return softplus(x); }, load_pair(dt) + bias));
}

// A head's factors at each position, in a warp's own shared memory. Decays count from the start of each tile.
struct alignas(16) Factors {
  float log2_so_far[kSlabRows], from_start[kSlabRows];
  float own[kSlabRows], lasting[kSlabRows], kept[kSlabRows];  // of v·kᵀ: in its output, later ones, and the state
  float whole[kSlabTiles];

  DNAMAMBA_INLINE void set(const Pair& log_decay, const Pair& own_weight, const Pair& lasting_weight) {
    const Pair logs = log_decay * float{kLog2E};
    float through = logs.at[0][0] + logs.at[0][1];
#pragma unroll
    for (int distance = 1; distance < kCore; distance *= 2) {
      const float earlier = __shfl_up_sync(kAllLanes, through, distance, kCore);
      if (lane() % kCore >= distance) through += earlier;
    }
    const Pair so_far{{{through - logs.at[0][1], through}}};
    const auto exp2_of = [](const Pair& x) { return map([](float value) { return fast_exp2(value); }, x); };
    store_pair(log2_so_far, so_far);
    const Pair decays = exp2_of(so_far);
    store_pair(from_start, decays);
    if (lane() % kCore == kCore - 1) whole[lane() / kCore] = decays.at[0][1];
    store_pair(own, own_weight);
    store_pair(lasting, lasting_weight);
    store_pair(kept, lasting_weight * exp2_of(__shfl_sync(kAllLanes, through, kCore - 1, kCore) - so_far));
  }
};

template <class F>
class HeadState {
 public:
  static constexpr int kPairs = kWarpSquares * kStateSquares * kOwnRows * kOwnColumns / 2;

  Square h[kWarpSquares][kStateSquares] = {};
  // What is left of a state that entered the leg. Squares 0 and 1 are also turned, as complex numbers.
  float lasting = 1;
  PerColumn turned_real{{{1, 1, 1, 1}}}, turned_imaginary{};

  DNAMAMBA_INLINE explicit HeadState(int warp) : warp_(warp) {}

  DNAMAMBA_INLINE void restart(const float* slots, int slot) {
    lasting = 0;
    each_value([](float& value, int) { value = 0; });
    if (slot >= 0) each_value([from = slots + slot_start(slot)](float& value, int place) { value = from[place]; });
  }

  DNAMAMBA_INLINE void store(float* slots, int slot) {
    each_value([to = slots + slot_start(slot)](float& value, int place) { to[place] = value; });
  }

  DNAMAMBA_INLINE void begin_from_link(const Links& links) {
    each_pair([&](int pair, float& first, float& second, int /*column*/, bool /*turns*/) {
      const float2 two = links.states[links.place(pair, -1)];
      first = two.x, second = two.y;
    });
  }

  DNAMAMBA_INLINE void leave_link(const Links& links) {
    each_pair([&](int pair, float first, float second, int column, bool turns) {
      const float real = turns ? lasting * turned_real.at[0][column] : lasting;
      const float imaginary = turns ? lasting * turned_imaginary.at[0][column] : 0;
      links.states[links.place(pair)] = {first, second};
      links.maps[links.place(pair)] = {real, -imaginary, imaginary, real};
    });
  }

  // The sum is made outside the tensor cores, which round towards zero.
  DNAMAMBA_INLINE void update(int n, float whole, const Op (&written)[kWarpSquares], const Op& k) {
    Count<kWarpSquares>{}.each([&](int p) { h[p][n] = multiply_add(whole, h[p][n], dots(written[p], k)); });
  }

  // With Outputs, replaces the warp's values by y before its gate. `OwnDiffers` from lasting.
  template <bool Outputs, bool OwnDiffers>
  DNAMAMBA_INLINE void advance(const Keys& queries, const Keys& keys, const Factors& factors, float skip,
                               typename F::Values& values, int tile) {
    Op v[kWarpSquares], written[kWarpSquares];
    const PerColumn kept = columns_at(factors.kept, tile);
    Count<kWarpSquares>{}.each([&](int p) {
      v[p] = values.template get<Factor::left>(kWarpSquares * warp_ + p, tile);
      written[p] = scaled(v[p], kept);
    });
    const float whole = factors.whole[tile];
    Square matches{}, y[kWarpSquares] = {};
    Count<kStateSquares>{}.each([&](int n) {
      if constexpr (Outputs) {
        const Op q = queries.transposed(n, tile);
        add_dots(matches, q, keys.transposed(n, tile));
        Count<kWarpSquares>{}.each([&](int p) { add_dots(y[p], Op(h[p][n]), q); });
      }
      update(n, whole, written, keys.get(n, tile));
    });
    if constexpr (Outputs) {
      const Op mixing = mixing_of<OwnDiffers>(matches, factors, skip, tile);
      const PerColumn from_start = columns_at(factors.from_start, tile);
      __syncwarp();
      Count<kWarpSquares>{}.each([&](int p) {
        y[p] = y[p] * from_start;
        add_dots(y[p], v[p], mixing);
        values.put(kWarpSquares * warp_ + p, tile, Op(y[p]));
      });
    } else {
      lasting *= whole;
    }
  }

 private:
  template <bool OwnDiffers>
  static DNAMAMBA_INLINE Op mixing_of(const Square& matches, const Factors& factors, float skip, int tile) {
    const Square spans =
        gather(factors.log2_so_far + tile * kTile, row_positions()) - columns_at(factors.log2_so_far, tile);
    Square weights = map([](float x) { return fast_exp2(x); }, spans) * columns_at(factors.lasting, tile);
    if constexpr (OwnDiffers)
      weights = where(equal(row_index(), column_index()), columns_at(factors.own, tile), weights);
    return Op(multiply_add(matches, only(column_positions() <= row_positions(), weights), on_diagonal(skip)));
  }

  [[nodiscard]] DNAMAMBA_INLINE int64_t slot_start(int slot) const {
    return (int64_t{slot} * F::kChannels + warp_ * kWarpSquares * kTile + lane_row()) * kFusedHeadStates +
           2 * lane_column();
  }

  // With each one's place in a slot, from slot_start.
  DNAMAMBA_INLINE void each_value(const auto& body) {
    Count<2 * kPairs>{}.each([&](int i) {
      const int c = i % kOwnColumns, r = i / kOwnColumns % kOwnRows, n = i / kCore % kStateSquares, p = i / kWarp;
      body(h[p][n].at[r][c], (p * kTile + r * kCore) * kFusedHeadStates + n * kTile + c % 2 + c / 2 * kCore);
    });
  }

  DNAMAMBA_INLINE void each_pair(const auto& body) {
    Count<kPairs>{}.each([&](int i) {
      const int c = i % kOwnColumns, r = i / kOwnColumns % kOwnRows, n = i / kCore % 2 * 2, p = i / kTile;
      body(i, h[p][n].at[r][c], h[p][n + 1].at[r][c], c, n == 0);
    });
  }

  int warp_;
};

// The parts of a mixer that do not depend on its rule.
template <int Width>
class HeadsMixer {
 public:
  using F = Frame<Width>;
  using Operation = FusedHeadsBlock;
  static constexpr int kResidentBlocks = 8 / F::kWarps;
  static constexpr int kHeld = F::kDepth, kHeldForOutput = F::kChannels / kTile, kStatePairs = HeadState<F>::kPairs;
  static constexpr bool kHasRegistersToSpare = true;
  static constexpr double kSummaryCost = 0.5;

  DNAMAMBA_INLINE void begin_from_link() { state_.begin_from_link(prepared_.links); }
  DNAMAMBA_INLINE void leave_link() { state_.leave_link(prepared_.links); }

  [[nodiscard]] DNAMAMBA_INLINE Weights<kHeld> first_weights() const { return weights_at(key_square(warp_)); }

 protected:
  DNAMAMBA_INLINE HeadsMixer(const Operation& op, const Prepared& prepared, Workplace<F>& place, int warp)
      : op_(op), prepared_(prepared), place_(place), warp_(warp), state_(warp) {}

  [[nodiscard]] DNAMAMBA_INLINE float parameter(PerHead which, int head) const {
    return op_.parameters.per_head[which * op_.sizes.heads + head];
  }

  [[nodiscard]] DNAMAMBA_INLINE Weights<kHeld> weights_at(int square) const {
    return {prepared_.in, square * F::kDepth};
  }

  // Of k's squares and then q's.
  [[nodiscard]] DNAMAMBA_INLINE int key_square(int index) const {
    return (index < kStateSquares ? op_.columns.k : op_.columns.q) / kTile + index % kStateSquares;
  }

  // Calls for_keys(index, sums) for the warp's share of those, and for_values(p, sums) for its own values.
  template <bool Outputs>
  DNAMAMBA_INLINE void project_keys_and_values(const Weights<kHeld>& first, const auto& for_keys,
                                               const auto& for_values) const {
    const int first_value = op_.columns.v / kTile + kWarpSquares * warp_;
    const Weights<kHeld> value_weights = weights_at(first_value);
    Count<2 * kStateSquares / F::kWarps>{}.each([&](int round) {
      const int index = round * F::kWarps + warp_;
      if (!Outputs && index >= kStateSquares) return;
      SlabSquares sums = {};
      multiply<Over::columns>((round == 0 ? first : weights_at(key_square(index))).squares, place_.normed, sums);
      for_keys(index, sums);
    });
    project_own<F>(value_weights, prepared_.in, first_value, place_.normed, for_values);
  }

  // One tile of the 16 projected values from that column.
  [[nodiscard]] DNAMAMBA_INLINE Square project_tile(int column, int tile) const {
    Square sum{};
    const Weights<kHeld> weights = weights_at(column / kTile);
    Count<kHeld>{}.each([&](int k) { add_dots(sum, weights.squares[k], place_.normed.get(tile, k)); });
    return sum;
  }

  DNAMAMBA_INLINE void put_values(int p, const SlabSquares& x) {
    Count<kSlabTiles>{}.each([&](int tile) { place_.values.put(kWarpSquares * warp_ + p, tile, Op(x[tile])); });
  }

  const Operation& op_;
  const Prepared& prepared_;
  Workplace<F>& place_;
  int warp_;
  HeadState<F> state_;
};

}  // namespace dnamamba::kernels::cuda
