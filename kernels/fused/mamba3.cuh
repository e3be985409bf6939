// The fused Mamba-3 block, with two warps for each head. Each makes the head's q and k for half of a chunk.
//
// A position's weight in the state includes its share of the next one's trapezoid. So a chunk's last sub-chunk enters
// the state only in the next chunk, and a read gets the same bits wherever in a chunk it starts. Between batches, the
// last position's v and k are part of the state.
#pragma once

#include "kernels/fused/ssd.cuh"
#include "kernels/ssd/rotation.hpp"

namespace dnamamba::kernels::cuda {

template <int Width>
class Mamba3 : public SsdMixer<Width> {
  using Base = SsdMixer<Width>;
  using Base::op_, Base::storage_, Base::state_, Base::warp_;
  static constexpr int kHeadWarps = 2, kHeads = SsdShape<Width>::kWarps / kHeadWarps;
  static_assert(SsdShape<Width>::kGroups == 1 && (kRate + 1) * kHeads <= kTile);
  static constexpr int kKeys = 0, kQueries = 1;

  // Each warp has its own. `late` is the trapezoid's (1 − λ)·Δ.
  struct alignas(16) Positions {
    float delta[kChunkRows], late[kChunkRows], scales[2][kChunkRows];
  };

  // A warp's share of the last sub-chunk, which is held back until the next chunk.
  struct Waiting {
    SharedTile<kWarpFragments, 1> values;
    SharedTile<kStateFragments, 1> keys;
    float kept[kTile], whole;
  };

 public:
  using F = SsdShape<Width>;
  static constexpr bool kNormsOutput = false;

  struct Shared {
    Keys projected[2], by_head[kHeads][2];
    alignas(16) float steps[kTile][kPaddedChunkRows], speeds[kTile][kPaddedChunkRows];
    alignas(16) float key_squares[2 * kStateFragments][kChunkRows];
    alignas(16) float cos[kHeads][kChunkRows], sin[kHeads][kChunkRows];  // of each sub-chunk's 16 angles
    float2 weights_and_biases[kHeads][2][kFusedHeadStates];
    Factors factors[F::kWarps];
    Positions positions[F::kWarps];
    Waiting waiting[F::kWarps];
  };

  static bool suits(const SsdSizes& sizes) {
    return sizes.rule == Rule::mamba3 && sizes.unpadded_head_size == kHeadWarps * kWarpFragments * kTile &&
           sizes.heads == kHeads && sizes.states == kFusedHeadStates && sizes.unpadded_states == kFusedHeadStates &&
           sizes.angles == kTile && sizes.rank == 1;
  }

  DNAMAMBA_INLINE Mamba3(const FusedSsdBlock& op, const Prepared& prepared, BlockStorage<F>& storage, Shared& shared,
                         int warp)
      : Base(op, prepared, storage, warp),
        shared_(shared),
        own_(shared.positions[warp]),
        head_(warp / kHeadWarps),
        dt_bias_(this->parameter(kDtBias, head_)),
        skip_(this->parameter(kSkip, head_)) {
    const int n = thread_index() % kFusedHeadStates;
    Count<2>{}.each([&](int side) {
      const float* weights = op.parameters.keys + (side == kKeys ? (1 + kHeads) * kFusedHeadStates : 0) + n;
      shared.weights_and_biases[head_][side][n] = {weights[0], weights[(1 + head_) * kFusedHeadStates]};
    });
  }

  template <bool Outputs>
  DNAMAMBA_INLINE void project(const Weights<Base::kHeld>& first, const Chunk& /*chunk*/) {
    this->template project_keys_and_values<Outputs>(
        first,
        [&](int index, const ChunkFragments& x) {
          ColumnSums squares;
          Count<kSubChunks>{}.each([&](int sub_chunk) {
            squares.add(sub_chunk, x[sub_chunk], x[sub_chunk]);
            shared_.projected[index / kStateFragments].put(index % kStateFragments, sub_chunk, Op(x[sub_chunk]));
          });
          store_by_position(squares, shared_.key_squares[index]);
        },
        [&](int p, const ChunkFragments& x) { this->put_values(p, x); });
    Count<2 * kSubChunks / F::kWarps>{}.each([&](int round) {
      const int task = round * F::kWarps + warp_, sub_chunk = task % kSubChunks;
      const bool turns = task < kSubChunks;
      const MmaFragment x = this->project_sub_chunk(turns ? op_.columns.turns : op_.columns.steps, sub_chunk);
      store_rows(turns ? shared_.speeds : shared_.steps, sub_chunk,
                 turns ? tanh_of<1>(x) * float{std::numbers::pi_v<float>} : x);
    });
  }

  template <bool Outputs>
  DNAMAMBA_INLINE void scan(const Chunk& chunk) {
    __syncthreads();
    find_factors<Outputs>(chunk);
    __syncwarp();
    Count<kSubChunks / kHeadWarps>{}.each([&](int i) { prepare<Outputs>(i * kHeadWarps + warp_ % kHeadWarps); });
    __syncthreads();

    if (is_waiting_) finish_waiting_sub_chunk();
    is_waiting_ = chunk.following[0].enter == WorkItem::kGoesOn && chunk.items[kSubChunks - 1].leave < 0;
    if (is_waiting_) hold_back_last_sub_chunk();
    DNAMAMBA_ROLLED
    for (int sub_chunk = 0; sub_chunk < kSubChunks; ++sub_chunk) {
      const WorkItem item = chunk.items[sub_chunk];
      if (item.starts()) state_.restart(op_.state.in, item.enter);
      if (item.enter >= 0)
        add_late(sub_chunk, values_in(op_.last_values.in, item.enter), keys_in(op_.last_keys.in, item.enter));
      if (Outputs && item.leave >= 0)
        remember(sub_chunk, item.rows - 1, values_in(op_.last_values.out, item.leave),
                 keys_in(op_.last_keys.out, item.leave));
      turn_state<Outputs>(sub_chunk);
      state_.template update_state<Outputs, true>(shared_.by_head[head_][kQueries], shared_.by_head[head_][kKeys],
                                                  shared_.factors[warp_], skip_, storage_.values, sub_chunk);
      if (Outputs && item.leave >= 0) state_.store(op_.state.out, item.leave);
    }
    __syncwarp();
  }

 private:
  template <bool Outputs>
  DNAMAMBA_INLINE void find_factors(const Chunk& chunk) {
    const auto column = [&](StepColumn which) { return shared_.steps[which * kHeads + head_]; };
    const Pair delta = step_sizes(column(kDt), dt_bias_, chunk), mix = load_pair(column(kMix));
    const Pair own = delta * sigmoid(mix), late = delta * sigmoid(-1.F * mix);
    const int next_lane = lane() + 1;
    const bool has_next = next_lane % kCore != 0 || (next_lane < kWarp && !chunk.items[next_lane / kCore].starts());
    const float following = __shfl_down_sync(kAllLanes, late.at[0][0], 1);
    const Pair rate = map([](float a) { return fmaxf(a < 0 ? fast_inverse(1 - a) : 1 + a, kLeastDecayRate); },
                          load_pair(column(kRate)));
    shared_.factors[warp_].set(
        -1.F * delta * rate, own,
        map([](float a, float b) { return __fadd_rn(a, b); }, own, Pair{{{late.at[0][1], has_next ? following : 0}}}));
    store_pair(own_.delta, delta);
    store_pair(own_.late, late);
    Count<Outputs ? 2 : 1>{}.each([&](int side) {
      const float2 scales =
          scales_for(sum_parts<kStateFragments>(shared_.key_squares + side * kStateFragments), kFusedHeadStates);
      store_pair(own_.scales[side], {{{scales.x, scales.y}}});
    });
  }

  // Returns, for each angle and position, the rotation by all that comes after it in the sub-chunk. The whole
  // sub-chunk's goes to shared memory, for the state.
  DNAMAMBA_INLINE Turn<MmaFragment> find_turns(int sub_chunk) {
    const PerColumn delta = columns_at(own_.delta, sub_chunk);
    Turn<MmaFragment> turn;
    Count<kOwnRows>{}.each([&](int r) {
      const PerColumn angles = columns_at(shared_.speeds[lane_row() + kCore * r], sub_chunk) * delta;
      const float (&own)[kOwnColumns] = angles.at[0];
      const float sum = (own[0] + own[1]) + (own[2] + own[3]);
      const float neighbour = __shfl_xor_sync(kAllLanes, sum, 1), far = __shfl_xor_sync(kAllLanes, sum + neighbour, 2);
      float after = (lane_column() % 2 == 0 ? neighbour : 0) + (lane_column() < 2 ? far : 0);
      Count<kOwnColumns>{}.each([&](int i) {
        const int c = kOwnColumns - 1 - i;
        __sincosf(after, &turn.sin.at[r][c], &turn.cos.at[r][c]);
        after += own[c];
      });
      const int place = sub_chunk * kSubChunkRows + row_positions().at[r][0];
      if (lane_column() == 0) __sincosf(after, &shared_.sin[head_][place], &shared_.cos[head_][place]);
    });
    return turn;
  }

  template <bool Outputs>
  DNAMAMBA_INLINE void prepare(int sub_chunk) {
    const Turn<MmaFragment> turn = find_turns(sub_chunk);
    Count<Outputs ? 2 : 1>{}.each([&](int side) {
      const PerColumn scale = columns_at(own_.scales[side], sub_chunk);
      MmaFragment x[kStateFragments];
      Count<kStateFragments>{}.each([&](int n) {
        x[n] = map([](float value, float2 affine) { return value * affine.x + affine.y; },
                   shared_.projected[side].get(n, sub_chunk).values() * scale,
                   gather(shared_.weights_and_biases[head_][side], row_index() + n * kTile));
      });
      turn.backwards(x[0], x[1]);
      Count<kStateFragments>{}.each([&](int n) { shared_.by_head[head_][side].put(n, sub_chunk, Op(x[n])); });
    });
  }

  template <bool Outputs>
  DNAMAMBA_INLINE void turn_state(int sub_chunk) {
    const Turn<PerColumn> turn{columns_at(shared_.cos[head_], sub_chunk), columns_at(shared_.sin[head_], sub_chunk)};
    Count<kWarpFragments>{}.each([&](int p) { turn.backwards(state_.h[p][0], state_.h[p][1]); });
    if constexpr (!Outputs) {
      const PerColumn real = state_.turned_real, imaginary = state_.turned_imaginary;
      state_.turned_real = real * turn.cos + imaginary * turn.sin;
      state_.turned_imaginary = imaginary * turn.cos - real * turn.sin;
    }
  }

  // Saves the last sub-chunk for the next chunk, and sets its factors so that it changes no state in this one.
  DNAMAMBA_INLINE void hold_back_last_sub_chunk() {
    constexpr int kLast = kSubChunks - 1;
    Waiting& waiting = shared_.waiting[warp_];
    Factors& factors = shared_.factors[warp_];
    __syncwarp();
    Count<kWarpFragments>{}.each(
        [&](int p) { waiting.values.put(p, 0, storage_.values.get(kWarpFragments * warp_ + p, kLast)); });
    Count<kStateFragments>{}.each([&](int n) { waiting.keys.put(n, 0, shared_.by_head[head_][kKeys].get(n, kLast)); });
    if (lane() < kTile) {
      waiting.kept[lane()] = factors.kept[kLast * kSubChunkRows + lane()];
      factors.kept[kLast * kSubChunkRows + lane()] = 0;
    } else if (lane() == kTile) {
      waiting.whole = factors.whole[kLast];
      factors.whole[kLast] = 1;
    }
    __syncwarp();
  }

  DNAMAMBA_INLINE void finish_waiting_sub_chunk() {
    const Waiting& waiting = shared_.waiting[warp_];
    PerColumn kept = columns_at(waiting.kept, 0);
    if (lane_column() == kOwnColumns - 1) kept.at[0][kOwnColumns - 1] += own_.late[0];
    Op written[kWarpFragments];
    Count<kWarpFragments>{}.each(
        [&](int p) { written[p] = scaled(waiting.values.template get<Factor::left>(p, 0), kept); });
    Count<kStateFragments>{}.each([&](int n) { state_.update(n, waiting.whole, written, waiting.keys.get(n, 0)); });
    state_.lasting *= waiting.whole;
  }

  template <class Float>
  [[nodiscard]] DNAMAMBA_INLINE Float* values_in(Float* slots, int slot) const {
    return slots + int64_t{slot} * F::kChannels + warp_ * kWarpFragments * kTile;
  }

  template <class Float>
  [[nodiscard]] DNAMAMBA_INLINE Float* keys_in(Float* slots, int slot) const {
    return slots + (int64_t{slot} * kHeads + head_) * kFusedHeadStates;
  }

  // Stores a sequence's last v and k. No angle comes after that position, so its k is not rotated.
  DNAMAMBA_INLINE void remember(int sub_chunk, int position, float* values, float* keys) {
    values[lane()] = value_at(storage_.values, thread_index(), sub_chunk, position);
    Count<2>{}.each([&](int half) {
      keys[half * kWarp + lane()] = value_at(shared_.by_head[head_][kKeys], half * kWarp + lane(), sub_chunk, position);
    });
  }

  DNAMAMBA_INLINE void add_late(int sub_chunk, const float* values, const float* keys) {
    const float late = own_.late[sub_chunk * kSubChunkRows];
    Count<kWarpFragments>{}.each([&](int p) {
      const PerRow v = gather(values, row_index() + p * kTile) * late;
      Count<kStateFragments>{}.each(
          [&](int n) { state_.h[p][n] = multiply_add(v, gather(keys, column_index() + n * kTile), state_.h[p][n]); });
    });
  }

  Shared& shared_;
  Positions& own_;
  int head_;
  float dt_bias_, skip_;
  bool is_waiting_ = false;
};

}  // namespace dnamamba::kernels::cuda
