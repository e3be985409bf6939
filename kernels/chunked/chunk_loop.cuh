// What the passes over chunks of 64 positions share. A block takes 64 channels along one segment, so every matrix is
// 64 × 64. Each of its four warps makes 16 rows of every GEMM: those of one sub-chunk's positions, or of 16 channels
// of the state.
//
// Mamba-2 has two heads in those channels. Where a value belongs to a position and a head, two of the four lanes of a
// row hold each head's.
#pragma once

#include "kernels/chunked/aggregates.cuh"
#include "kernels/chunked/staged_rows.cuh"
#include "kernels/ssd/segment_tasks.hpp"

namespace dnamamba::kernels::cuda {

using Mamba2Chunks = Shape<Rule::mamba2, bf16, 2, 4>;
using Mamba3Chunks = Shape<Rule::mamba3, bf16, 4, 4, 1, 1>;

inline constexpr int kSide = kSubChunks;  // in fragments
inline constexpr int kChunkThreads = kSide * kWarp;
using Matrix = SharedTile<kSide, kSide>;
using Operands = Op[kSide];

DNAMAMBA_INLINE void each_of_side(const auto& body) { Count<kSide>{}.each(body); }

// Keeps the compiler from hoisting every address out of the loop, for which there are too few registers.
DNAMAMBA_INLINE int afresh(int value) {
  asm volatile("" : "+r"(value));
  return value;
}

// The sum over the sub-chunks from `first` up to `end`.
DNAMAMBA_INLINE auto sum_sub_chunks(int first, int end, const auto& value_of) {
  decltype(value_of(0)) sum{};
  each_of_side([&](int sub_chunk) {
    const auto value = value_of(sub_chunk);
    if (sub_chunk >= first && sub_chunk < end) sum = sum + value;
  });
  return sum;
}

// The sum of each row and those above it.
DNAMAMBA_INLINE PerRow running_sum(PerRow x) {
#pragma unroll
  for (int rows = 1; rows < kCore; rows *= 2) {
    const PerRow above = map([&](float value) { return __shfl_up_sync(kAllLanes, value, 4 * rows); }, x);
    if (lane_row() >= rows) x += above;
  }
  x.at[1][0] += __shfl_sync(kAllLanes, x.at[0][0], kWarp - 4 + lane_column());
  return x;
}

DNAMAMBA_INLINE PerRow as_rows(const float* by_position, int sub_chunk) {
  const float* own = by_position + sub_chunk * kSubChunkRows + lane_row();
  return {{{own[0]}, {own[kCore]}}};
}

DNAMAMBA_INLINE PerColumn as_columns(const float* by_position, int sub_chunk) {
  const float* own = by_position + sub_chunk * kSubChunkRows + 2 * lane_column();
  const auto left = load_pack<2>(own), right = load_pack<2>(own + kCore);
  return {{{left[0], left[1], right[0], right[1]}}};
}

// One value for each sub-chunk, in shared memory.
struct alignas(16) BySubChunk {
  float values[kSide];

  [[nodiscard]] DNAMAMBA_INLINE float sum(int first, int end) const {
    const auto all = load_pack<kSide>(values);
    return sum_sub_chunks(first, end, [&](int sub_chunk) { return all[sub_chunk]; });
  }
};

// The same for each of Mamba-3's angles.
struct alignas(16) Angles {
  float values[kChunkRows];

  DNAMAMBA_INLINE void set(int sub_chunk, const PerColumn& x) {
    if (lane_row() == 0) store_pack(values + sub_chunk * kSubChunkRows + 4 * lane_column(), packed<float>(x.at[0]));
  }

  [[nodiscard]] DNAMAMBA_INLINE PerColumn sum(int first, int end) const {
    return sum_sub_chunks(first, end, [&](int sub_chunk) { return columns_at(values, sub_chunk); });
  }
};

// One head's factors, in shared memory. All but `own` are stored as their log2, and count from each sub-chunk's start.
struct alignas(16) ChunkFactors {
  float so_far[kChunkRows];
  float source[kChunkRows];  // a position's v·kᵀ has the weight so_far − source in a later output
  float own[kChunkRows];     // and this one in its own
  BySubChunk decays;
};

template <class S>
class ChunkLoop {
 protected:
  static constexpr int kHeadFragments = S::kValues, kHeads = kSide / kHeadFragments;
  static constexpr bool kTurns = S::kRule == Rule::mamba3;

  // Each warp keeps these in shared memory, as a register that spills goes all the way to L2.
  struct alignas(16) Place {
    int first_row, first_rest, chunks, first_kept, chunks_not_kept;
    Head heads[kHeads];
  };

  struct Storage {
    ChunkFactors factors[kHeads];
    Angles angles;
    Place places[kSide];
  };

  DNAMAMBA_INLINE ChunkLoop(const SsdInputs& in, const S& shape, Storage& storage)
      : in_(in),
        shape_(shape),
        storage_(storage),
        // Later sub-chunks have more to do, so the blocks give them to different schedulers.
        sub_chunk_((warp_index() + static_cast<int>(blockIdx.x)) % kSide),
        first_head_(static_cast<int>(blockIdx.x % (in.sizes.heads / kHeads)) * kHeads) {
    const SegmentLoop<S> loop = segment();
    chunks_ = (loop.sub_chunks + kSide - 1) / kSide;
    const bool begins_empty = loop.is_first() && in.packing.state_in[loop.start.sequence] == kNoState;
    if (lane() == 0) {
      const int skipped = sub_chunk_ * kSubChunkRows;
      place() = {static_cast<int>(loop.start.row) + skipped, static_cast<int>(loop.start.rest) - skipped,
                 (loop.sub_chunks + kSide - 1 - sub_chunk_) / kSide,
                 static_cast<int>(loop.first_sub_chunk / kSide + loop.segment), begins_empty ? 1 : 0};
      Count<kHeads>{}.each([&](int head) { place().heads[head] = Head::of(in, first_head_ + head); });
    }
    __syncwarp();
  }

  // A kernel looks this up at its start and again at its end, as keeping it would take many registers.
  [[nodiscard]] DNAMAMBA_INLINE SegmentLoop<S> segment() const { return {in_, shape_, int64_t{blockIdx.x} * kHeads}; }

  static DNAMAMBA_INLINE int lanes_head() { return kHeads == 1 ? 0 : lane_column() / 2; }
  // The head that the warp's rows of the state belong to.
  [[nodiscard]] DNAMAMBA_INLINE int states_head() const { return sub_chunk_ / kHeadFragments; }

  // The warp's rows of that chunk, for the lane's head.
  [[nodiscard]] DNAMAMBA_INLINE HeadSubChunk<S> positions(int chunk) const {
    const Place& own = place();
    const int rest = own.first_rest - chunk * kChunkRows;
    return {in_, shape_, own.heads[lanes_head()], own.first_row + chunk * kChunkRows,
            chunk >= 0 && chunk < own.chunks ? rest : 0};
  }

  [[nodiscard]] DNAMAMBA_INLINE View<bf16> channels(const HeadSubChunk<S>& own, const Rows& rows) const {
    return own.view(rows, afresh(first_channel()));
  }

  [[nodiscard]] DNAMAMBA_INLINE int first_channel() const { return first_head_ * kHeadFragments * kTile; }

  DNAMAMBA_INLINE void request(StagedRows& to, const Rows& from, int chunk, int column = 0) const {
    const HeadSubChunk<S> own = positions(chunk);
    to.request(from, own.row, own.rest, afresh(column));
  }

  static DNAMAMBA_INLINE void store_all(const View<bf16>& view, const ChunkFragments& x) {
    Count<kSide / 2>{}.each([&](int i) { store_wide(view, 2 * i, x[2 * i], x[2 * i + 1]); });
  }

  DNAMAMBA_INLINE void prefetch_steps(const HeadSubChunk<S>& own) const {
    prefetch(own.view(in_.rows.steps, 0));
    if constexpr (kTurns) prefetch(own.view(in_.rows.turns, 0));
  }

  // Calls body(four of the lane's states, their place among a head's [P, N]).
  DNAMAMBA_INLINE void each_quad(ChunkFragments& state, const auto& body) const {
    const int fragment = sub_chunk_ % kHeadFragments;
    const int channel = fragment / 2 * 2 * kTile + lane_row() / 2 * kCore + fragment % 2 * 4 + lane_row() % 2;
    Count<kSide * kOwnRows>{}.each([&](int i) {
      const int n = i / kOwnRows, r = i % kOwnRows;
      const int first = kTurns ? n * kTile + 4 * lane_column() : n / 2 * 2 * kTile + kCore * lane_column() + n % 2 * 4;
      body(state[n].at[r], (channel + 2 * r) * kChunkRows + first);
    });
  }

  template <class Float>
  [[nodiscard]] DNAMAMBA_INLINE Float* states_in(Float* slot) const {
    return slot == nullptr ? nullptr : slot + (first_head_ + states_head()) * kHeadFragments * kTile * kChunkRows;
  }

  [[nodiscard]] DNAMAMBA_INLINE float* aggregate_in(float* aggregates, const SegmentLoop<S>& loop) const {
    return aggregate_of(aggregates, in_, loop.start.sequence, loop.segment, first_head_ + states_head()).first;
  }

  // Zeros from a null pointer.
  DNAMAMBA_INLINE void load_state(const float* from, ChunkFragments& state) const {
    each_quad(state, [&](float (&own)[kOwnColumns], int place) {
      const auto four = from != nullptr ? load_pack<kOwnColumns>(from + place) : Pack<float, kOwnColumns>{};
      Count<kOwnColumns>{}.each([&](int c) { own[c] = four[c]; });
    });
  }

  // Loads the state from slot_of(sequence), or if that is split, from the segment's aggregate. A pass without Outputs
  // makes the aggregates, so it starts from zeros, and for a whole sequence gets false: it has nothing to do.
  template <bool Outputs>
  DNAMAMBA_INLINE bool begin_state(const auto& slot_of, float* aggregates, ChunkFragments& state) const {
    if (const SegmentLoop<S> loop = segment(); loop.is_whole()) {
      if (!Outputs) return false;
      load_state(states_in(slot_of(loop.start.sequence)), state);
    } else {
      load_state(Outputs ? aggregate_in(aggregates, loop) : nullptr, state);
    }
    return true;
  }

  DNAMAMBA_INLINE void store_state(float* to, ChunkFragments& state) const {
    if (to == nullptr) return;
    each_quad(state, [&](const float (&own)[kOwnColumns], int place) { store_pack(to + place, packed<float>(own)); });
  }

  // The state before a chunk is kept as it lay in shared memory, unless it is zero.
  static constexpr int kStateWords = sizeof(Matrix) / sizeof(uint4), kWarpWords = kStateWords / kSide;
  [[nodiscard]] DNAMAMBA_INLINE bool has_kept_state(int chunk) const { return chunk >= place().chunks_not_kept; }
  [[nodiscard]] DNAMAMBA_INLINE uint4* kept_state(int chunk) const {
    const int64_t matrix = int64_t{place().first_kept + chunk} * (in_.sizes.heads / kHeads) + first_head_ / kHeads;
    return reinterpret_cast<uint4*>(in_.chunk_states) + matrix * kStateWords + sub_chunk_ * kWarpWords;
  }

  // Calls body(a word of the warp's rows of that matrix, where it is kept).
  DNAMAMBA_INLINE void each_kept_word(int chunk, Matrix& state, const auto& body) const {
    uint4 *own = reinterpret_cast<uint4*>(&state) + sub_chunk_ * kWarpWords + lane(),
          *kept = kept_state(chunk) + afresh(lane());
    Count<kWarpWords / kWarp>{}.each([&](int i) { body(own + i * kWarp, kept + i * kWarp); });
  }

  // Shares the warp's factors. For Mamba-3 that takes a barrier, and gives the angle that follows each row in the
  // chunk.
  DNAMAMBA_INLINE MmaFragment share_factors(const HeadSubChunk<S>& own, const WeightsOf<S>& weights) const {
    const MambaWeights step = weights.values();
    const float so_far = lanes_row(running_sum(step.log_decay * float{kLog2E}));
    const int row = lanes_row(row_index()), position = sub_chunk_ * kSubChunkRows + row;
    ChunkFactors& factors = storage_.factors[lanes_head()];
    if (lane_column() < 2 * kHeads) {
      factors.so_far[position] = so_far;
      factors.source[position] = so_far - fast_log2(lanes_row(step.lasting));
      factors.own[position] = lanes_row(step.own);
      if (row == kSubChunkRows - 1) factors.decays.values[sub_chunk_] = so_far;
    }
    MmaFragment angles{};
    if constexpr (kTurns) {
      const Rotation<S> rotation(own, weights.step.delta, 0);
      angles = rotation.of_rows();
      storage_.angles.set(sub_chunk_, rotation.of_state());
      __syncthreads();
      angles += storage_.angles.sum(sub_chunk_ + 1, kSide);
    }
    return angles;
  }

  [[nodiscard]] DNAMAMBA_INLINE Turn<PerColumn> state_turn() const {
    return Rotation<S>::turn_by(storage_.angles.sum(0, kSide));
  }

  static DNAMAMBA_INLINE void prepare_side(const HeadSubChunk<S>& own, Side side, StagedRows& from,
                                           const MmaFragment& angles, Operands& ready) {
    Inputs x;
    // States that rotate as a pair must share a lane, which they would not after a wide access.
    from.read<!kTurns>(x);
    Turn<MmaFragment> turns[1];
    if constexpr (kTurns) turns[0] = Rotation<S>::turn_by(angles);
    prepare_keys(own, side, x, turns, ready);
  }

  DNAMAMBA_INLINE void put_rows(Matrix& to, const auto& x) const {
    each_of_side([&](int i) { to.put(sub_chunk_, i, Op(x[i])); });
  }

  DNAMAMBA_INLINE void get_rows(const Matrix& from, Operands& to) const {
    each_of_side([&](int i) { to[i] = from.get<Factor::left>(sub_chunk_, i); });
  }

  DNAMAMBA_INLINE void get_columns(const Matrix& from, Operands& to) const {
    each_of_side([&](int i) { to[i] = from.transposed<Factor::left>(i, sub_chunk_); });
  }

  // For the warp's rows: what is left of the incoming state, and their weight in the outgoing one.
  [[nodiscard]] DNAMAMBA_INLINE PerRow from_start(int head) const {
    const ChunkFactors& factors = storage_.factors[head];
    return exp2_of(as_rows(factors.so_far, sub_chunk_) + factors.decays.sum(0, sub_chunk_));
  }
  [[nodiscard]] DNAMAMBA_INLINE PerRow kept(int head) const {
    const ChunkFactors& factors = storage_.factors[head];
    return exp2_of(factors.decays.sum(sub_chunk_, kSide) - as_rows(factors.source, sub_chunk_));
  }
  [[nodiscard]] DNAMAMBA_INLINE float whole_decay() const {
    return storage_.factors[states_head()].decays.sum(0, kSide);
  }

  // Calls body(sub-chunk, q·kᵀ, whether it is the warp's own, weights) for that one and each before it. weights(head)
  // gives the weight of each of its positions in each later one's output.
  DNAMAMBA_INLINE void each_earlier_sub_chunk(const Operands& q, const Matrix& k, const auto& body) const {
    PerRow since[kHeads];
    Count<kHeads>{}.each([&](int head) { since[head] = as_rows(storage_.factors[head].so_far, sub_chunk_); });
    const auto visit = [&](int sub_chunk, auto is_own) {
      MmaFragment matches{};
      each_of_side([&](int n) { add_dots(matches, q[n], k.get(sub_chunk, n)); });
      body(sub_chunk, matches, is_own, [&](int head) {
        const MmaFragment weights = exp2_of(since[head] - as_columns(storage_.factors[head].source, sub_chunk));
        return decltype(is_own)::value ? only(shape_.earlier(), weights) : weights;
      });
    };
    visit(sub_chunk_, std::true_type());
    DNAMAMBA_ROLLED
    for (int sub_chunk = sub_chunk_ - 1; sub_chunk >= 0; --sub_chunk) {
      Count<kHeads>{}.each([&](int head) { since[head] += storage_.factors[head].decays.values[sub_chunk]; });
      visit(sub_chunk, std::false_type());
    }
  }

  // The weight of each position's own v in its output, on the diagonal.
  [[nodiscard]] DNAMAMBA_INLINE MmaFragment own_mixing(int head, const MmaFragment& matches) const {
    return on_diagonal(
        multiply_add(matches, as_rows(storage_.factors[head].own, sub_chunk_), place().heads[head].skip));
  }

  const SsdInputs& in_;
  const S& shape_;
  Storage& storage_;
  int sub_chunk_, first_head_, chunks_;

 private:
  [[nodiscard]] DNAMAMBA_INLINE Place& place() const { return storage_.places[sub_chunk_]; }
};

// A Pass has Shared, kResidentBlocks and run().
template <class Pass, class Operation, class S>
__global__ void __launch_bounds__(kChunkThreads, Pass::kResidentBlocks)
    chunk_pass(const __grid_constant__ Operation op, const __grid_constant__ S shape, float* aggregates) {
  extern __shared__ __align__(128) unsigned char chunk_memory[];
  Pass(op, shape, *reinterpret_cast<typename Pass::Shared*>(chunk_memory)).run(aggregates);
}

template <class Pass, class S, class Operation>
void start_pass(const Operation& op, float* aggregates, const Launch& launch) {
  static_assert(Pass::kResidentBlocks * (sizeof(typename Pass::Shared) + 1024) <= 228 * 1024,
                "they must fit on Hopper");
  start(chunk_pass<Pass, Operation, S>,
        Grid{blocks_for(op.in.packing.segments * op.in.sizes.channels(), kChunkRows), kChunkThreads,
             sizeof(typename Pass::Shared)},
        launch, op, S::of(op.in), aggregates);
}

}  // namespace dnamamba::kernels::cuda
