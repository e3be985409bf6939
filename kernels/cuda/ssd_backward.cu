// The backward pass of Mamba-2 and Mamba-3, a chunk of 64 positions at a time. With h the state before the chunk, h'
// the one after it, and W the weight of each position's v·kᵀ in each later output, the forward pass is
//
//   M = (q·kᵀ) ∘ W + D,    o = M·v + from_start ∘ (q·hᵀ),    y = o·silu(z),    h' = whole·h + (kept ∘ v)ᵀ·k
//
// and with do = dy·silu(z) and dS = (do·vᵀ) ∘ W, its gradients are
//
//   dz = dy·o·silu'(z)                           dv = Mᵀ·do + kept ∘ (k·dh'ᵀ)
//   dq = dS·k + from_start ∘ (do·h)              dk = dSᵀ·q + (kept ∘ v)·dh'
//   dh = whole·dh' + (from_start ∘ do)ᵀ·q
//
// The gradients of W, from_start, kept and whole go on to Δ and the decay through kernels/ssd/mamba_weights.hpp.
//
// A block takes 64 channels, so every matrix is 64 × 64. Each of its four warps makes 16 rows of every product:
// those of one sub-chunk's positions, or of 16 channels of the state's gradient.
#include "kernels/ssd/passes.hpp"
#include "kernels/tile/shared_tile.cuh"

namespace dnamamba::kernels::cuda {
namespace {

constexpr int kSide = kSubChunks;  // in fragments
constexpr int kThreads = kSide * kWarp;
constexpr int kResidentBlocks = 2;  // a third would make them spill registers
using Matrix = SharedTile<kSide, kSide>;
using Operands = Op[kSide];

DNAMAMBA_INLINE void store_sub_chunk(float* by_position, int sub_chunk, const PerRow& x) {
  if (lane_column() < kOwnRows) by_position[sub_chunk * kSubChunkRows + lanes_row(row_index())] = lanes_row(x);
}

DNAMAMBA_INLINE void store_sub_chunk(float* by_sub_chunk, int sub_chunk, const PerColumn& x) {
  const float (&own)[kOwnColumns] = x.at[0];
  if (lane_row() == 0)
    store_pack(by_sub_chunk + sub_chunk * kSubChunkRows + 4 * lane_column(),
               Pack<float, 4>{{own[0], own[1], own[2], own[3]}});
}

DNAMAMBA_INLINE PerColumn sub_chunk_as_columns(const float* by_position, int sub_chunk) {
  return gather(by_position + sub_chunk * kSubChunkRows, column_index());
}

// Over the sub-chunks from `first` up to `end`.
DNAMAMBA_INLINE auto sum_sub_chunks(int first, int end, const auto& value_of) {
  decltype(value_of(0)) sum{};
  Count<kSide>{}.each(
      [&](int sub_chunk) { sum = sum + value_of(sub_chunk) * (sub_chunk >= first && sub_chunk < end ? 1.F : 0.F); });
  return sum;
}

DNAMAMBA_INLINE float sum_sub_chunks(int first, int end, const float (&values)[kSide]) {
  return sum_sub_chunks(first, end, [&](int sub_chunk) { return values[sub_chunk]; });
}

template <class S>
class ChunkedBackward {
  static constexpr int kHeadFragments = S::kValues, kHeads = kSide / kHeadFragments;
  static constexpr bool kTurns = S::kRule == Rule::mamba3;
  using HeadFragments = MmaFragment[kHeadFragments];
  using Input = Fetched<bf16>;

  // What the warps tell each other of one head.
  struct HeadStorage {
    float lasting[kChunkRows], to_sub_chunk_end[kChunkRows], from_start[kChunkRows];
    float d_lasting[kSide * (kSide + 1) / 2][kTile];  // from each sub-chunk, for itself and those before it
    float log_decay[kSide], ending[kSide], passing[kSide];
  };

  // Each sub-chunk's angles, and the gradients of those by which its rows and the state were turned.
  struct AngleStorage {
    float angles[kTurns ? kChunkRows : 1], d_rows[kTurns ? kChunkRows : 1], d_state[kTurns ? kChunkRows : 1];
  };

  // One head at this warp's sub-chunk. A decay's logarithm gets the gradients of the factors that span it: those that
  // end at or after its position, and those that pass from before it to the chunk's end.
  struct Own {
    MambaWeights step;
    PerRow so_far, d_own, d_lasting, ending, passing;
  };

 public:
  struct Shared {
    Matrix q, k, v, h, d_h, d_out, d_matches, mixing[kHeads];
    alignas(16) HeadStorage by_head[kHeads];
    float d_whole[kSide];
    alignas(16) AngleStorage turns;
  };

  DNAMAMBA_INLINE ChunkedBackward(const SsdBackward& op, const S& shape, Shared& shared)
      : op_(op),
        shared_(shared),
        loop_(op.in, shape, int64_t{blockIdx.x} * kHeads),
        // Later sub-chunks have more to do, so the blocks give them to different schedulers.
        sub_chunk_((warp_index() + static_cast<int>(blockIdx.x)) % kSide) {
    Count<kHeads>{}.each([&](int head) { heads_[head] = Head::of(op.in, loop_.head.index + head); });
  }

  DNAMAMBA_INLINE void run(float* d_aggregates) {
    const SsdInputs& in = op_.in;
    const int64_t sequence = loop_.start.sequence, size = in.sizes.state_size();
    const auto rows_of = [&](auto* slot) { return slot_rows(slot, in.sizes, loop_.head.index, sub_chunk_); };
    if (loop_.is_whole()) {
      const auto from = rows_of(in.packing.slot_out(op_.d_state_out, sequence, size));
      each([&](int n) { d_state_[n] = load(from, n); });
    } else {
      const Scratch aggregate =
          aggregate_of(d_aggregates, in, sequence, loop_.segment, loop_.head.index + sub_chunk_ / kHeadFragments);
      each([&](int n) { d_state_[n] = aggregate.get(loop_.shape.place(sub_chunk_ % kHeadFragments, n)); });
    }

    DNAMAMBA_ROLLED
    for (chunk_ = (loop_.sub_chunks - 1) / kSide; chunk_ >= 0; --chunk_) {
      begin_chunk();
      publish_shared_tiles();
      back_through_outputs();
      publish_shared_tiles();
      back_through_state();
      __syncthreads();
      Count<kHeads>{}.each([&](int head) { back_through_steps(head); });
    }

    if (loop_.is_first()) {
      const auto to = rows_of(in.packing.slot_in(op_.d_state_in, sequence, size));
      each([&](int n) { store(to, n, d_state_[n]); });
    }
    store_sums();
  }

 private:
  static DNAMAMBA_INLINE void each(const auto& body) { Count<kSide>{}.each(body); }

  [[nodiscard]] DNAMAMBA_INLINE HeadSubChunk<S> own_sub_chunk(int head = 0) const {
    HeadSubChunk<S> own = loop_.sub_chunk(chunk_ * kSide + sub_chunk_);
    if (chunk_ * kSide + sub_chunk_ >= loop_.sub_chunks) own.rest = 0;
    own.head = heads_[head];
    return own;
  }

  DNAMAMBA_INLINE void get_rows(const Matrix& from, Operands& to) const {
    each([&](int i) { to[i] = from.get<Factor::left>(sub_chunk_, i); });
  }

  DNAMAMBA_INLINE void get_columns(const Matrix& from, Operands& to) const {
    each([&](int i) { to[i] = from.transposed<Factor::left>(i, sub_chunk_); });
  }

  [[nodiscard]] DNAMAMBA_INLINE float decay_over(int head, int first_sub_chunk, int end_sub_chunk) const {
    return exp_of(sum_sub_chunks(first_sub_chunk, end_sub_chunk, shared_.by_head[head].log_decay));
  }

  [[nodiscard]] DNAMAMBA_INLINE PerColumn angles_over(const float* by_sub_chunk, int first, int end) const {
    return sum_sub_chunks(first, end, [&](int sub_chunk) { return columns_at(by_sub_chunk, sub_chunk); });
  }

  [[nodiscard]] DNAMAMBA_INLINE Turn<PerColumn> state_turn() const {
    return Rotation<S>::turn_by(angles_over(shared_.turns.angles, 0, kSide));
  }

  DNAMAMBA_INLINE void prefetch_chunk_before() const {
    if (chunk_ == 0) return;
    const HeadSubChunk<S> next = loop_.sub_chunk((chunk_ - 1) * kSide + sub_chunk_);
    next.prefetch_inputs(true);
    prefetch(next.channels(op_.d_y));
    if constexpr (kTurns) prefetch(next.view(op_.in.rows.steps, 0));
    prefetch(loop_.chunk_entry(chunk_ - 1).first + sub_chunk_ * kSide * Op::kFloats, kSide * Op::kFloats);
  }

  DNAMAMBA_INLINE void begin_chunk() {
    const HeadSubChunk<S> own = own_sub_chunk();
    Input q[kSide], k[kSide], v[kSide];
    Operands h, ready;
    fetch_keys(own, kQuerySide, q);
    fetch_keys(own, kKeySide, k);
    each([&](int p) { v[p] = fetch(own.channels(op_.in.rows.v), p); });
    each([&](int n) { h[n] = loop_.chunk_entry(chunk_).get(sub_chunk_ * kSide + n); });
    each([&](int n) { shared_.d_h.put(sub_chunk_, n, Op(d_state_[n])); });

    Count<kHeads>{}.each([&](int head) {
      const WeightsOf<S> weights(own_sub_chunk(head));
      Decays<S> decays(loop_.shape);
      own_[head].step = weights.values();
      decays.set(own_[head].step.log_decay);
      own_[head].so_far = decays.so_far;
      HeadStorage& storage = shared_.by_head[head];
      store_sub_chunk(storage.lasting, sub_chunk_, own_[head].step.lasting);
      store_sub_chunk(storage.to_sub_chunk_end, sub_chunk_, decays.to_end);
      if (lane() == kWarp - 1) storage.log_decay[sub_chunk_] = decays.so_far.at[1][0];
      if constexpr (kTurns) {
        const Rotation<S> rotation(own, weights.step.delta, 0);
        angles_ = rotation.of_rows();
        store_sub_chunk(shared_.turns.angles, sub_chunk_, rotation.of_state());
      }
    });
    prefetch_chunk_before();
    each([&](int p) { shared_.v.put(sub_chunk_, p, Op(v[p])); });

    Turn<MmaFragment> turns[1];
    if constexpr (kTurns) {
      __syncthreads();
      angles_ += angles_over(shared_.turns.angles, sub_chunk_ + 1, kSide);
      turns[0] = Rotation<S>::turn_by(angles_);
      MmaFragment real = h[0].values(), imaginary = h[1].values();
      state_turn().backwards(real, imaginary);
      h[0] = Op(real), h[1] = Op(imaginary);
    }
    each([&](int n) { shared_.h.put(sub_chunk_, n, h[n]); });
    prepare_keys(own, kQuerySide, q, turns, ready);
    each([&](int n) { shared_.q.put(sub_chunk_, n, ready[n]); });
    prepare_keys(own, kKeySide, k, turns, ready);
    each([&](int n) { shared_.k.put(sub_chunk_, n, ready[n]); });
  }

  // The decay from each position of an earlier sub-chunk to each of this one's.
  [[nodiscard]] DNAMAMBA_INLINE MmaFragment decays_from(int head, int sub_chunk) const {
    const HeadStorage& storage = shared_.by_head[head];
    return exp_of(own_[head].so_far + sum_sub_chunks(sub_chunk + 1, sub_chunk_, storage.log_decay)) *
           sub_chunk_as_columns(storage.to_sub_chunk_end, sub_chunk);
  }

  // To z's gradient, and that of the outputs before the gate.
  DNAMAMBA_INLINE void back_through_gate(int head, const ChunkFragments& matches, const MmaFragment& within,
                                         const PerRow& from_start, Op (&d_out)[kHeadFragments]) {
    const HeadSubChunk<S> own = own_sub_chunk(head);
    const int first = head * kHeadFragments;
    Input z[kHeadFragments], d_gated[kHeadFragments];
    Count<kHeadFragments>{}.each([&](int p) {
      z[p] = fetch(own.channels(op_.in.rows.z), p);
      d_gated[p] = fetch(own.channels(op_.d_y), p);
    });
    Operands left;
    HeadFragments out = {};
    get_rows(shared_.q, left);
    multiply<Over::columns>(left, shared_.h, out, first);
    Count<kHeadFragments>{}.each([&](int p) { out[p] = out[p] * from_start; });

    each([&](int sub_chunk) {
      const PerColumn lasting = sub_chunk_as_columns(shared_.by_head[head].lasting, sub_chunk);
      left[sub_chunk] = Op(MmaFragment{});
      if (sub_chunk < sub_chunk_) left[sub_chunk] = Op(matches[sub_chunk] * decays_from(head, sub_chunk) * lasting);
      if (sub_chunk == sub_chunk_) {
        const MmaFragment weights = where(loop_.shape.same_position(), own_[head].step.own, within * lasting);
        left[sub_chunk] = Op(multiply_add(matches[sub_chunk], weights, on_diagonal(own.head.skip)));
      }
      shared_.mixing[head].put(sub_chunk_, sub_chunk, left[sub_chunk]);
    });
    multiply<Over::rows>(left, shared_.v, out, 0, first);

    Count<kHeadFragments>{}.each([&](int p) {
      const typename S::Gate gate(z[p].values());
      const MmaFragment d_y = d_gated[p].values();
      store(own.channels(op_.d_rows.z), p, d_y * out[p] * gate.gradient());
      d_out[p] = Op(d_y * gate.value());
      shared_.d_out.put(sub_chunk_, first + p, d_out[p]);
    });
  }

  // Adds to the matches' gradient, and finds those of the weights.
  DNAMAMBA_INLINE void back_through_mixing(int head, const ChunkFragments& matches, const MmaFragment& within,
                                           const Op (&d_out)[kHeadFragments], Operands& d_matches) {
    Own& own = own_[head];
    HeadStorage& storage = shared_.by_head[head];
    ChunkFragments d_mixing = {};
    multiply<Over::columns>(d_out, shared_.v, d_mixing, 0, head * kHeadFragments);
    ColumnSums d_lasting;
    RowDots ending;
    each([&](int sub_chunk) {
      if (head == 0) d_matches[sub_chunk] = Op(MmaFragment{});
      if (sub_chunk > sub_chunk_) return;
      const MmaFragment& matched = matches[sub_chunk];
      const MmaFragment decayed =
          d_mixing[sub_chunk] * (sub_chunk == sub_chunk_ ? within : decays_from(head, sub_chunk));
      MmaFragment d_matched = decayed * sub_chunk_as_columns(storage.lasting, sub_chunk);
      d_lasting.add(sub_chunk, decayed, matched);
      ending.add(d_matched, matched);
      if (sub_chunk == sub_chunk_) {
        const MmaFragment d_diagonal = on_diagonal(d_mixing[sub_chunk]);
        sums_[head].skip += row_sums(d_diagonal);
        own.d_own = row_sums(d_diagonal * matched);
        d_matched = multiply_add(d_diagonal, own.step.own, d_matched);
      }
      d_matches[sub_chunk] = Op(head == 0 ? d_matched : d_matched + d_matches[sub_chunk].values());
    });
    own.ending = ending.sums();
    d_lasting.share_out([&](int sub_chunk, int c, float sum) {
      if (sub_chunk <= sub_chunk_)
        storage.d_lasting[sub_chunk_ * (sub_chunk_ + 1) / 2 + sub_chunk][2 * lane_column() + c % 2 + c / 2 * kCore] =
            sum;
    });
  }

  DNAMAMBA_INLINE void back_through_outputs() {
    Operands left, d_matches;
    ChunkFragments matches = {};
    get_rows(shared_.q, left);
    multiply<Over::columns>(left, shared_.k, matches);

    Op d_out[kHeads][kHeadFragments];
    PerRow from_start[kHeads];
    Count<kHeads>{}.each([&](int head) {
      HeadStorage& storage = shared_.by_head[head];
      const PerRow& so_far = own_[head].so_far;
      from_start[head] = exp_of(so_far + sum_sub_chunks(0, sub_chunk_, storage.log_decay));
      store_sub_chunk(storage.from_start, sub_chunk_, from_start[head]);
      const MmaFragment within = only(loop_.shape.earlier(), exp_of(so_far - as_columns(so_far)));
      back_through_gate(head, matches, within, from_start[head], d_out[head]);
      back_through_mixing(head, matches, within, d_out[head], d_matches);
    });
    each([&](int sub_chunk) { shared_.d_matches.put(sub_chunk_, sub_chunk, d_matches[sub_chunk]); });

    ChunkFragments d_q;
    Count<kHeads>{}.each([&](int head) {
      ChunkFragments recalled = {};
      multiply<Over::rows>(d_out[head], shared_.h, recalled, head * kHeadFragments);
      RowDots d_from_start;
      each([&](int n) {
        d_from_start.add(recalled[n], shared_.q.get(sub_chunk_, n).values());
        d_q[n] = head == 0 ? recalled[n] * from_start[head] : multiply_add(recalled[n], from_start[head], d_q[n]);
      });
      own_[head].ending += d_from_start.sums() * from_start[head];
    });
    // So far q's gradient is what came through the state, whose turn is therefore the opposite of q's.
    if constexpr (kTurns) d_state_angles_ = column_sums(angle_gradient_of(shared_.q, d_q)) * -1.F;
    multiply<Over::rows>(d_matches, shared_.k, d_q);
    if constexpr (kTurns) d_angles_ = angle_gradient_of(shared_.q, d_q);
    store_keys(op_.d_rows.q, d_q);
  }

  [[nodiscard]] DNAMAMBA_INLINE MmaFragment angle_gradient_of(const Matrix& turned,
                                                              const ChunkFragments& gradient) const {
    return angle_gradient(turned.get(sub_chunk_, 0).values(), turned.get(sub_chunk_, 1).values(), gradient[0],
                          gradient[1]);
  }

  DNAMAMBA_INLINE void store_keys(const Rows& to, ChunkFragments& gradient) const {
    if constexpr (kTurns) Rotation<S>::turn_by(angles_).forwards(gradient[0], gradient[1]);
    const auto view = own_sub_chunk().view(to, loop_.head.index / kHeads * kChunkRows);
    each([&](int n) { store(view, n, gradient[n]); });
  }

  // To v's gradient. Returns the weight of each v·kᵀ in the state after the chunk.
  DNAMAMBA_INLINE PerRow back_through_values(int head) {
    Own& own = own_[head];
    HeadStorage& storage = shared_.by_head[head];
    const int first = head * kHeadFragments;
    const RowIndex rows = row_index();
    const PerRow to_end =
        gather(storage.to_sub_chunk_end + sub_chunk_ * kSubChunkRows, rows) * decay_over(head, sub_chunk_ + 1, kSide);
    const PerRow lasting = gather(storage.lasting + sub_chunk_ * kSubChunkRows, rows), kept = lasting * to_end;
    Operands left;
    HeadFragments d_v = {};
    get_rows(shared_.k, left);
    multiply<Over::columns>(left, shared_.d_h, d_v, first);
    RowDots d_kept_parts;
    Count<kHeadFragments>{}.each([&](int p) {
      d_kept_parts.add(d_v[p], shared_.v.get(sub_chunk_, first + p).values());
      d_v[p] = d_v[p] * kept;
    });
    get_columns(shared_.mixing[head], left);
    multiply<Over::rows>(left, shared_.d_out, d_v, 0, first);
    const auto to = own_sub_chunk(head).channels(op_.d_rows.v);
    Count<kHeadFragments>{}.each([&](int p) { store(to, p, d_v[p]); });

    PerRow d_within{};
    each([&](int sub_chunk) {
      if (sub_chunk >= sub_chunk_)
        d_within += gather(storage.d_lasting[sub_chunk * (sub_chunk + 1) / 2 + sub_chunk_], rows);
    });
    const PerRow d_kept = d_kept_parts.sums();
    own.d_lasting = multiply_add(d_kept, to_end, d_within);
    own.ending = own.ending - d_within * lasting;
    own.passing = d_kept * kept;
    const float ending = total(own.ending), passing = total(own.passing);
    if (lane() == 0) storage.ending[sub_chunk_] = ending, storage.passing[sub_chunk_] = passing;
    return kept;
  }

  DNAMAMBA_INLINE void back_through_state() {
    Operands left;
    Count<kHeads>{}.each([&](int head) {
      const PerRow kept = back_through_values(head);
      Count<kHeadFragments>{}.each([&](int p) {
        const int fragment = head * kHeadFragments + p;
        left[fragment] = Op(shared_.v.get(sub_chunk_, fragment).values() * kept);
      });
    });
    ChunkFragments d_k = {};
    multiply<Over::rows>(left, shared_.d_h, d_k);
    get_columns(shared_.d_matches, left);
    multiply<Over::rows>(left, shared_.q, d_k);
    if constexpr (kTurns) d_angles_ += angle_gradient_of(shared_.k, d_k);
    store_keys(op_.d_rows.k, d_k);

    // From here on the warp's rows are channels.
    const int head = sub_chunk_ / kHeadFragments;
    const float whole = decay_over(head, 0, kSide);
    RowDots d_whole_parts;
    each([&](int n) {
      d_state_[n] = d_state_[n] * whole;
      d_whole_parts.add(d_state_[n], shared_.h.get(sub_chunk_, n).values());
    });
    const float d_whole = total(d_whole_parts.sums());
    if (lane() == 0) shared_.d_whole[sub_chunk_] = d_whole;
    if constexpr (kTurns) {
      store_sub_chunk(shared_.turns.d_rows, sub_chunk_, column_sums(d_angles_));
      store_sub_chunk(shared_.turns.d_state, sub_chunk_,
                      d_state_angles_ + column_sums(angle_gradient_of(shared_.h, d_state_)));
    }
    get_columns(shared_.d_out, left);
    each([&](int sub_chunk) {
      left[sub_chunk] = scaled(left[sub_chunk], sub_chunk_as_columns(shared_.by_head[head].from_start, sub_chunk));
    });
    multiply<Over::rows>(left, shared_.q, d_state_);
    if constexpr (kTurns) state_turn().forwards(d_state_[0], d_state_[1]);
  }

  DNAMAMBA_INLINE void back_through_steps(int head) {
    const HeadSubChunk<S> positions = own_sub_chunk(head);
    const WeightsOf<S> weights(positions);
    const Own& own = own_[head];
    const HeadStorage& storage = shared_.by_head[head];
    const float beyond = sum_sub_chunks(sub_chunk_ + 1, kSide, storage.ending) +
                         sum_sub_chunks(0, sub_chunk_, storage.passing) +
                         sum_sub_chunks(head * kHeadFragments, (head + 1) * kHeadFragments, shared_.d_whole);
    const PerRow d_log_decay =
        row_sums(where(loop_.shape.earlier(), as_columns(own.passing), as_columns(own.ending))) + beyond;
    PerRow d_delta{};
    if constexpr (kTurns) {
      const PerColumn d_beyond =
          angles_over(shared_.turns.d_state, 0, kSide) + angles_over(shared_.turns.d_rows, 0, sub_chunk_);
      store(positions.view(op_.d_rows.turns, positions.head.index * kTile), 0,
            Rotation<S>(positions, weights.step.delta, 0).backward(d_angles_, d_beyond, d_delta));
    }
    weights.backward(positions, {d_log_decay, own.d_own, own.d_lasting}, d_delta, op_.d_rows.steps, sums_[head]);
  }

  DNAMAMBA_INLINE void store_sums() {
    Count<kHeads>{}.each([&](int head) {
      const float sums[kPerHeadRows] = {total(sums_[head].dt_bias), total(sums_[head].decay_log),
                                        total(sums_[head].skip)};
      if (lane() == 0)
        Count<kPerHeadRows>{}.each([&](int i) { shared_.by_head[head].d_lasting[i][sub_chunk_] = sums[i]; });
    });
    __syncthreads();
    if (thread_index() >= kHeads * kPerHeadRows) return;
    const int head = thread_index() / kPerHeadRows, which = thread_index() % kPerHeadRows;
    op_.d_parameters.per_head[(loop_.segment * kPerHeadRows + which) * op_.in.sizes.heads + loop_.head.index + head] =
        sum_sub_chunks(0, kSide, [&](int sub_chunk) { return shared_.by_head[head].d_lasting[which][sub_chunk]; });
  }

  const SsdBackward& op_;
  Shared& shared_;
  SegmentLoop<S> loop_;
  int sub_chunk_, chunk_ = 0;
  Head heads_[kHeads];
  ChunkFragments d_state_;
  Own own_[kHeads];
  PerHeadSums sums_[kHeads];
  MmaFragment angles_, d_angles_;
  PerColumn d_state_angles_;
};

template <class S>
__global__ void __launch_bounds__(kThreads, kResidentBlocks)
    chunked_backward_kernel(const __grid_constant__ SsdBackward op, const __grid_constant__ S shape,
                            float* d_aggregates) {
  extern __shared__ __align__(128) unsigned char chunk_memory[];
  ChunkedBackward<S>(op, shape, *reinterpret_cast<typename ChunkedBackward<S>::Shared*>(chunk_memory))
      .run(d_aggregates);
}

template <class S>
void start_chunked_backward(const SsdBackward& op, float* d_aggregates, const Launch& launch) {
  constexpr size_t kBytes = sizeof(typename ChunkedBackward<S>::Shared);
  start(chunked_backward_kernel<S>, op.in.packing.segments * op.in.sizes.channels() / kChunkRows, kThreads,
        kBytes / sizeof(float), launch, op, S::of(op.in), d_aggregates);
}

}  // namespace

void chunked_backward(const SsdBackward& op, float* d_aggregates, const Launch& launch) {
  if (op.in.chunk_states == nullptr) throw std::logic_error("the forward pass kept no states");
  if (op.in.sizes.rule == Rule::mamba2)
    return start_chunked_backward<Shape<Rule::mamba2, bf16, 2, 4>>(op, d_aggregates, launch);
  start_chunked_backward<Shape<Rule::mamba3, bf16, 4, 4, 1, 1>>(op, d_aggregates, launch);
}

}  // namespace dnamamba::kernels::cuda
