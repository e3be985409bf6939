// What the fused Mamba-2 and Mamba-3 share: a warp's 32 rows of a head's state, in registers, a sub-chunk at a time.
// kernels/ssd/mamba_rule.hpp has the equations; here they are transposed.
#pragma once

#include "kernels/fused/main_loop.cuh"

namespace dnamamba::kernels::cuda {

inline constexpr int kStateFragments = 4, kFusedHeadStates = kStateFragments * kTile;
using Keys = SharedTile<kStateFragments>;

// A wider block's states would outgrow a multiprocessor's registers.
template <int Width>
using SsdShape = BlockShape<Width, (Width + kMostUngroupedWidth - 1) / kMostUngroupedWidth>;

// One value for each of a chunk's positions, spread over a warp: 2·lane and the next.
using Pair = Values<float, 1, 2>;

DNAMAMBA_INLINE Pair load_pair(const float* by_position) {
  const auto two = load_pack<2>(by_position + 2 * lane());
  return {{{two[0], two[1]}}};
}

DNAMAMBA_INLINE void store_pair(float* by_position, const Pair& x) {
  store_pack(by_position + 2 * lane(), Pack<float, 2>{{x.at[0][0], x.at[0][1]}});
}

// Δ, which is 0 where the work range has no row of its own.
DNAMAMBA_INLINE Pair step_sizes(const float* dt, float bias, const Chunk& chunk) {
  const int first = 2 * (lane() % kCore), rows = chunk.items[lane() / kCore].own_rows();
  return only(Values<int, 1, 2>{{{first, first + 1}}} < rows,
              map([](float x) { return softplus(x); }, load_pair(dt) + bias));
}

// A head's factors at each position, in a warp's own shared memory. Decays count from the start of each sub-chunk.
struct alignas(16) Factors {
  float log2_so_far[kChunkRows], from_start[kChunkRows];
  float own[kChunkRows], lasting[kChunkRows], kept[kChunkRows];  // of v·kᵀ: in its output, later ones, and the state
  float whole[kSubChunks];

  DNAMAMBA_INLINE void set(const Pair& log_decay, const Pair& own_weight, const Pair& lasting_weight) {
    const Pair logs = log_decay * float{kLog2E};
    float through = logs.at[0][0] + logs.at[0][1];
#pragma unroll
    for (int distance = 1; distance < kCore; distance *= 2) {
      const float earlier = __shfl_up_sync(kAllLanes, through, distance, kCore);
      if (lane() % kCore >= distance) through += earlier;
    }
    const Pair so_far{{{through - logs.at[0][1], through}}};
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
  static constexpr int kPairs = kWarpFragments * kStateFragments * kOwnRows * kOwnColumns / 2;

  MmaFragment h[kWarpFragments][kStateFragments] = {};
  // What is left of a state that entered the work range. Fragments 0 and 1 are also rotated, as complex numbers.
  float lasting = 1;
  PerColumn turned_real{{{1, 1, 1, 1}}}, turned_imaginary{};

  DNAMAMBA_INLINE HeadState(int warp, int place) : warp_(warp), place_(place) {}

  DNAMAMBA_INLINE void restart(const float* slots, int slot) {
    lasting = 0;
    each_value([](float& value, int) { value = 0; });
    if (slot >= 0)
      each_value([from = slots + slot_start(slot)](float& value, int place) { value = arrived(from[place]); });
  }

  DNAMAMBA_INLINE void store(float* slots, int slot) {
    each_value([to = slots + slot_start(slot)](float& value, int place) { to[place] = value; });
  }

  DNAMAMBA_INLINE void begin_from_aggregate(const Aggregates& aggregates) {
    each_pair([&](int pair, float& first, float& second, int /*column*/, bool /*turns*/) {
      const float2 two = aggregates.states[aggregates.place(pair)];
      first = two.x, second = two.y;
    });
  }

  DNAMAMBA_INLINE void leave_aggregate(const Aggregates& aggregates) {
    each_pair([&](int pair, float first, float second, int column, bool turns) {
      const float real = turns ? lasting * turned_real.at[0][column] : lasting;
      const float imaginary = turns ? lasting * turned_imaginary.at[0][column] : 0;
      aggregates.states[aggregates.place(pair)] = {first, second};
      aggregates.maps[aggregates.place(pair)] = {real, -imaginary, imaginary, real};
    });
  }

  // The sum is made outside the tensor cores, which round towards zero.
  DNAMAMBA_INLINE void update(int n, float whole, const Op (&written)[kWarpFragments], const Op& k) {
    Count<kWarpFragments>{}.each([&](int p) { h[p][n] = multiply_add(whole, h[p][n], dots(written[p], k)); });
  }

  // With Outputs, it also replaces the warp's values by y before its gate. Unless `OwnDiffers`, own equals lasting.
  template <bool Outputs, bool OwnDiffers>
  DNAMAMBA_INLINE void update_state(const Keys& queries, const Keys& keys, const Factors& factors, float skip,
                                    typename F::Values& values, int sub_chunk) {
    Op v[kWarpFragments], written[kWarpFragments];
    const PerColumn kept = columns_at(factors.kept, sub_chunk);
    Count<kWarpFragments>{}.each([&](int p) {
      v[p] = values.template get<Factor::left>(kWarpFragments * warp_ + p, sub_chunk);
      written[p] = scaled(v[p], kept);
    });
    const float whole = factors.whole[sub_chunk];
    MmaFragment matches{}, y[kWarpFragments] = {};
    Count<kStateFragments>{}.each([&](int n) {
      if constexpr (Outputs) {
        const Op q = queries.transposed(n, sub_chunk);
        add_dots(matches, q, keys.transposed(n, sub_chunk));
        Count<kWarpFragments>{}.each([&](int p) { add_dots(y[p], Op(h[p][n]), q); });
      }
      update(n, whole, written, keys.get(n, sub_chunk));
    });
    if constexpr (Outputs) {
      const Op mixing = mixing_of<OwnDiffers>(matches, factors, skip, sub_chunk);
      const PerColumn from_start = columns_at(factors.from_start, sub_chunk);
      __syncwarp();
      Count<kWarpFragments>{}.each([&](int p) {
        y[p] = y[p] * from_start;
        add_dots(y[p], v[p], mixing);
        values.put(kWarpFragments * warp_ + p, sub_chunk, Op(y[p]));
      });
    } else {
      lasting *= whole;
    }
  }

 private:
  template <bool OwnDiffers>
  static DNAMAMBA_INLINE Op mixing_of(const MmaFragment& matches, const Factors& factors, float skip, int sub_chunk) {
    const MmaFragment spans = gather(factors.log2_so_far + sub_chunk * kSubChunkRows, row_positions()) -
                              columns_at(factors.log2_so_far, sub_chunk);
    MmaFragment weights = exp2_of(spans) * columns_at(factors.lasting, sub_chunk);
    if constexpr (OwnDiffers)
      weights = where(equal(row_index(), column_index()), columns_at(factors.own, sub_chunk), weights);
    return Op(multiply_add(matches, only(column_positions() <= row_positions(), weights), on_diagonal(skip)));
  }

  [[nodiscard]] DNAMAMBA_INLINE int64_t slot_start(int slot) const {
    return (int64_t{slot} * F::kAllChannels + place_ * kWarpFragments * kTile + lane_row()) * kFusedHeadStates +
           2 * lane_column();
  }

  // Calls body(a value of the state, its offset in a slot from slot_start).
  DNAMAMBA_INLINE void each_value(const auto& body) {
    Count<2 * kPairs>{}.each([&](int i) {
      const int c = i % kOwnColumns, r = i / kOwnColumns % kOwnRows, n = i / kCore % kStateFragments, p = i / kWarp;
      body(h[p][n].at[r][c], (p * kTile + r * kCore) * kFusedHeadStates + n * kTile + c % 2 + c / 2 * kCore);
    });
  }

  DNAMAMBA_INLINE void each_pair(const auto& body) {
    Count<kPairs>{}.each([&](int i) {
      const int c = i % kOwnColumns, r = i / kOwnColumns % kOwnRows, n = i / kCore % 2 * 2, p = i / kTile;
      body(i, h[p][n].at[r][c], h[p][n + 1].at[r][c], c, n == 0);
    });
  }

  int warp_, place_;
};

// The parts of a mixer that do not depend on its rule.
template <int Width>
class SsdMixer {
 public:
  using F = SsdShape<Width>;
  using Operation = FusedSsdBlock;
  static constexpr int kResidentBlocks = 8 / F::kWarps;
  static constexpr int kHeld = F::kKFragments / F::kGroups, kHeldForOutput = F::kChannels / kTile,
                       kStatePairs = HeadState<F>::kPairs;
  static constexpr bool kHasRegistersToSpare = true;
  static constexpr double kSummaryCost = 0.5;

  DNAMAMBA_INLINE void begin_from_aggregate() { state_.begin_from_aggregate(prepared_.aggregates); }
  DNAMAMBA_INLINE void leave_aggregate() { state_.leave_aggregate(prepared_.aggregates); }

  [[nodiscard]] DNAMAMBA_INLINE Weights<kHeld> first_weights() const { return weights_at(key_fragment(warp_)); }

 protected:
  DNAMAMBA_INLINE SsdMixer(const Operation& op, const Prepared& prepared, BlockStorage<F>& storage, int warp)
      : op_(op),
        prepared_(prepared),
        storage_(storage),
        warp_(warp),
        place_(F::kGroups > 1 ? prepared.group * F::kWarps + warp : warp),
        state_(warp, place_) {}

  [[nodiscard]] DNAMAMBA_INLINE float parameter(PerHead which, int head) const {
    return op_.parameters.per_head[which * op_.sizes.heads + head];
  }

  [[nodiscard]] DNAMAMBA_INLINE Weights<kHeld> weights_at(int fragment) const {
    return {prepared_.in, fragment * F::kKFragments};
  }

  // The index counts k's fragments and then q's.
  [[nodiscard]] DNAMAMBA_INLINE int key_fragment(int index) const {
    return (index < kStateFragments ? op_.columns.k : op_.columns.q) / kTile + index % kStateFragments;
  }

  // Calls for_keys(index, sums) for the warp's share of those, and for_values(p, sums) for its own values.
  template <bool Outputs>
  DNAMAMBA_INLINE void project_keys_and_values(const Weights<kHeld>& first, const auto& for_keys,
                                               const auto& for_values) const {
    const int first_value = op_.columns.v / kTile + kWarpFragments * place_;
    const Weights<kHeld> value_weights = weights_at(first_value);
    Count<2 * kStateFragments / F::kWarps>{}.each([&](int round) {
      const int index = round * F::kWarps + warp_;
      if (!Outputs && index >= kStateFragments) return;
      ChunkFragments sums = {};
      multiply_all<Over::columns, true>(round == 0 ? first : weights_at(key_fragment(index)), prepared_.in,
                                        key_fragment(index), storage_.normed, sums);
      for_keys(index, sums);
    });
    project_own<F, kHasRegistersToSpare>(value_weights, prepared_.in, first_value, storage_.normed, for_values);
  }

  // One sub-chunk of the 16 projected values from that column.
  [[nodiscard]] DNAMAMBA_INLINE MmaFragment project_sub_chunk(int column, int sub_chunk) const {
    MmaFragment sum{};
    const Weights<F::kKFragments> weights(prepared_.in, column / kTile * F::kKFragments);
    Count<F::kKFragments>{}.each(
        [&](int k) { add_dots(sum, weights.fragments[k], storage_.normed.get(sub_chunk, k)); });
    return sum;
  }

  DNAMAMBA_INLINE void put_values(int p, const ChunkFragments& x) {
    Count<kSubChunks>{}.each(
        [&](int sub_chunk) { storage_.values.put(kWarpFragments * warp_ + p, sub_chunk, Op(x[sub_chunk])); });
  }

  const Operation& op_;
  const Prepared& prepared_;
  BlockStorage<F>& storage_;
  int warp_, place_;  // in the thread block, and among all groups' warps
  HeadState<F> state_;
};

}  // namespace dnamamba::kernels::cuda
