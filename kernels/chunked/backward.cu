// The chunked SSD's backward pass, in the terms of forward.cu. With o the outputs before the gate, do = dy·silu(z) and
// dS = (do·vᵀ) ∘ W:
//
//   dz = dy·o·silu'(z)                           dv = Mᵀ·do + kept ∘ (k·dh'ᵀ)
//   dq = dS·k + (from_start ∘ do)·h              dk = dSᵀ·q + (kept ∘ v)·dh'
//   dh = whole·dh' + (from_start ∘ do)ᵀ·q
//
// A decay's logarithm gets each factor that spans its position, times that factor's gradient. Those that end at a
// position add up to its do·o, and those that start there to its v·dv. Both are made from the same rounded M, so what
// should cancel between them does. M's diagonal has no decay and would drown the rest, so it is added apart.
#include "kernels/chunked/chunk_loop.cuh"
#include "kernels/chunked/ssd.hpp"
#include "kernels/ssd/shared_keys.hpp"

namespace dnamamba::kernels::cuda {
namespace {

// Each row's value on the diagonal, in the lane that has it, and 0 in the others.
DNAMAMBA_INLINE PerRow lanes_diagonal(const MmaFragment& x) {
  const int offset = lane_row() - 2 * lane_column();
  const auto pick = [&](float even, float odd) { return offset == 0 ? even : offset == 1 ? odd : 0; };
  return {{{pick(x.at[0][0], x.at[0][1])}, {pick(x.at[1][2], x.at[1][3])}}};
}

// A lower-triangular matrix over a chunk's positions. One fragment of zeros stands for all above its diagonal.
class Triangle {
 public:
  DNAMAMBA_INLINE void clear_above() { fragments_.put(kAbove, 0, Op{}); }
  DNAMAMBA_INLINE void put(int row, int column, const MmaFragment& x) { fragments_.put(place(row, column), 0, Op(x)); }

  DNAMAMBA_INLINE void get_row(int row, Operands& to) const {
    each_of_side([&](int i) { to[i] = fragments_.get<Factor::left>(i <= row ? place(row, i) : kAbove, 0); });
  }

  DNAMAMBA_INLINE void get_column(int column, Operands& to) const {
    each_of_side(
        [&](int i) { to[i] = fragments_.transposed<Factor::left>(i >= column ? place(i, column) : kAbove, 0); });
  }

 private:
  static constexpr int kAbove = kSide * (kSide + 1) / 2;

  static DNAMAMBA_INLINE int place(int row, int column) { return row * (row + 1) / 2 + column; }

  SharedTile<kAbove + 1, 1> fragments_;
};

// Without Outputs it makes the aggregates of the state's gradient.
template <class S, bool Outputs>
class BackwardPass : ChunkLoop<S> {
  using Base = ChunkLoop<S>;
  using Base::kHeads, Base::kHeadFragments, Base::kTurns, Base::in_, Base::sub_chunk_, Base::storage_;
  using ByHead = PerRow[kHeads];  // a lane's parts of each head's row sums

  // Each input is staged in the memory of the tile that is made from it, z in d_gate and dy in d_out.
  struct StateStorage {
    Matrix q, d_out;
    uint4 d_gate[kSide][kSide][kWarp];  // dz, but for the factor o
    typename Base::Storage storage;
  };

  struct AllStorage : StateStorage {
    Matrix k, v, h, d_h;
    Triangle d_matches, mixing[kHeads];
    BySubChunk spanning[kHeads], opened[kHeads];
  };

  // With the gradients of the angles by which each sub-chunk's rows and the state were rotated.
  struct TurningStorage : AllStorage {
    Angles d_rows, d_state;
  };

  // For the lane's row and head: each factor times its gradient, summed over those that end at a position, that start
  // there, and that start there and reach the next chunk.
  struct Spans {
    float ending, starting, passing;
  };

 public:
  static constexpr int kResidentBlocks = Outputs ? (kTurns ? 2 : 3) : 4;
  using Shared = std::conditional_t<Outputs, std::conditional_t<kTurns, TurningStorage, AllStorage>, StateStorage>;

  DNAMAMBA_INLINE BackwardPass(const SsdBackward& op, const S& shape, Shared& shared)
      : Base(op.in, shape, shared.storage), op_(op), shared_(shared) {}

  DNAMAMBA_INLINE void run(float* d_aggregates) {
    const int64_t size = in_.sizes.state_size();
    const auto slot_of = [&](int64_t sequence) { return in_.packing.slot_out(op_.d_state_out, sequence, size); };
    if (!this->template begin_state<Outputs>(slot_of, d_aggregates, d_state_)) return;
    if constexpr (Outputs) {
      if (sub_chunk_ <= kHeads) (sub_chunk_ < kHeads ? shared_.mixing[sub_chunk_] : shared_.d_matches).clear_above();
    }

    request_inputs(this->chunks_ - 1);
    DNAMAMBA_ROLLED
    for (int chunk = this->chunks_ - 1; chunk >= 0; --chunk) take(chunk);

    const SegmentLoop<S> loop = this->segment();
    if constexpr (Outputs) {
      if (loop.is_first())
        this->store_state(this->states_in(in_.packing.slot_in(op_.d_state_in, loop.start.sequence, size)), d_state_);
      store_sums(loop.segment);
    } else {
      this->store_state(this->aggregate_in(d_aggregates, loop), d_state_);
    }
  }

 private:
  static DNAMAMBA_INLINE void each_head(const auto& body) { Count<kHeads>{}.each(body); }
  static DNAMAMBA_INLINE void each_fragment(int head, const auto& body) {
    Count<kHeadFragments>{}.each([&](int i) { body(head * kHeadFragments + i); });
  }

  // The sum of the lane's own row and head.
  static DNAMAMBA_INLINE float sum_lanes(const ByHead& parts) {
    float all[] = {parts[0].at[0][0], parts[0].at[1][0], parts[kHeads - 1].at[0][0], parts[kHeads - 1].at[1][0]};
    return transposing_sum<4, 1>(all);
  }

  static DNAMAMBA_INLINE PerRow both_rows(float own) {
    const float other = __shfl_xor_sync(kAllLanes, own, 1);
    return lane() % 2 == 0 ? PerRow{{{own}, {other}}} : PerRow{{{other}, {own}}};
  }

  DNAMAMBA_INLINE void prefetch_inputs(int chunk) const {
    const HeadSubChunk<S> next = this->positions(chunk);
    this->prefetch_steps(next);
    prefetch(next.keys(in_.rows.q));
    prefetch(this->channels(next, in_.rows.z));
    prefetch(this->channels(next, op_.d_y));
    if constexpr (Outputs) {
      prefetch(next.keys(in_.rows.k));
      prefetch(this->channels(next, in_.rows.v));
      if (this->has_kept_state(chunk))
        prefetch(reinterpret_cast<const float*>(this->kept_state(chunk)), kSide * Op::kFloats);
    }
  }

  [[nodiscard]] DNAMAMBA_INLINE StagedRows& staged(auto& tile) const {
    return reinterpret_cast<StagedRows*>(&tile)[sub_chunk_];
  }

  // Every warp must be done with the tiles.
  DNAMAMBA_INLINE void request_inputs(int chunk) const {
    if (chunk < 0) return;
    this->request(staged(shared_.d_gate), in_.rows.z, chunk, this->first_channel());
    this->request(staged(shared_.d_out), op_.d_y, chunk, this->first_channel());
    this->request(staged(shared_.q), in_.rows.q, chunk);
    if constexpr (Outputs) {
      this->request(staged(shared_.k), in_.rows.k, chunk);
      this->request(staged(shared_.v), in_.rows.v, chunk, this->first_channel());
      this->each_kept_word(chunk, shared_.h, [&](uint4* word, const uint4* kept) {
        begin_copy(word, kept, this->has_kept_state(chunk));
      });
    }
  }

  DNAMAMBA_INLINE void make_tiles(const HeadSubChunk<S>& own, const WeightsOf<S>& weights) {
    if constexpr (Outputs) this->put_rows(shared_.d_h, d_state_);
    angles_ = this->share_factors(own, weights);
    end_copies();
    Inputs z, d_y;
    Operands ready;
    this->prepare_side(own, kQuerySide, staged(shared_.q), angles_, ready);
    this->put_rows(shared_.q, ready);
    if constexpr (Outputs) {
      this->prepare_side(own, kKeySide, staged(shared_.k), angles_, ready);
      this->put_rows(shared_.k, ready);
      Inputs v;
      staged(shared_.v).read(v);
      this->put_rows(shared_.v, v);
    }
    staged(shared_.d_gate).read(z);
    staged(shared_.d_out).read(d_y);
    each_of_side([&](int p) {
      const Silu<1> gate(z[p].values());
      shared_.d_out.put(sub_chunk_, p, Op(d_y[p].values() * gate.value()));
      if constexpr (Outputs) shared_.d_gate[sub_chunk_][p][lane()] = Op(d_y[p].values() * gate.gradient()).words(0);
    });
    publish_shared_tiles();
  }

  DNAMAMBA_INLINE void take(int chunk) {
    const WeightsOf<S> weights(this->positions(chunk));
    make_tiles(this->positions(chunk), weights);
    if constexpr (Outputs) {
      Op diagonals[kHeads];
      const float d_own = find_mixing(diagonals);
      Spans spans{back_through_gate(chunk, diagonals)};
      __syncthreads();
      back_through_values(chunk, diagonals, spans);
      back_through_keys(chunk);
      prefetch_inputs(chunk - 1);
      const PerRow earlier = share_spans(spans, decay_state());
      add_to_state();
      __syncthreads();
      request_inputs(chunk - 1);
      back_through_steps(this->positions(chunk), weights, earlier, both_rows(d_own), both_rows(spans.starting));
    } else {
      prefetch_inputs(chunk - 1);
      const float whole = fast_exp2(this->whole_decay());
      each_of_side([&](int n) { d_state_[n] = d_state_[n] * whole; });
      add_to_state();
      __syncthreads();
      request_inputs(chunk - 1);
    }
  }

  // Makes dS, and M apart from its diagonal. Returns the gradient of each position's weight in its own output.
  DNAMAMBA_INLINE float find_mixing(Op (&diagonals)[kHeads]) {
    Operands q, d_out;
    this->get_rows(shared_.q, q);
    this->get_rows(shared_.d_out, d_out);
    ByHead d_own;
    this->each_earlier_sub_chunk(
        q, shared_.k, [&](int sub_chunk, const MmaFragment& matches, auto is_own, const auto& weights_of) {
          MmaFragment d_matches{};
          each_head([&](int head) {
            MmaFragment d_mixing{};
            each_fragment(head, [&](int p) { add_dots(d_mixing, d_out[p], shared_.v.get(sub_chunk, p)); });
            MmaFragment weights = weights_of(head);
            shared_.mixing[head].put(sub_chunk_, sub_chunk, matches * weights);
            if constexpr (decltype(is_own)::value) {
              diagonals[head] = Op(this->own_mixing(head, matches));
              weights =
                  where(equal(row_index(), column_index()), as_rows(storage_.factors[head].own, sub_chunk), weights);
              const PerRow d_diagonal = lanes_diagonal(d_mixing);
              d_skip_[head] += d_diagonal.at[0][0] + d_diagonal.at[1][0];
              d_own[head] = d_diagonal * lanes_diagonal(matches);
            }
            d_matches = head == 0 ? d_mixing * weights : multiply_add(d_mixing, weights, d_matches);
          });
          shared_.d_matches.put(sub_chunk_, sub_chunk, d_matches);
        });
    __syncwarp();
    return sum_lanes(d_own);
  }

  // The lane's part of each row's sum over a head of x times the warp's rows of a matrix.
  [[nodiscard]] DNAMAMBA_INLINE PerRow dots_with(const Matrix& matrix, const ChunkFragments& x, int head) const {
    RowDots dots;
    each_fragment(head, [&](int p) { dots.add(x[p], matrix.get(sub_chunk_, p).values()); });
    return dots.lanes_part();
  }

  // Stores dz, and returns Spans::ending.
  DNAMAMBA_INLINE float back_through_gate(int chunk, const Op (&diagonals)[kHeads]) const {
    Operands left;
    ChunkFragments out = {};
    ByHead ending;
    this->get_rows(shared_.q, left);
    multiply<Over::columns>(left, shared_.h, out);
    each_head([&](int head) {
      const int first = head * kHeadFragments;
      const PerRow from_start = this->from_start(head);
      each_fragment(head, [&](int p) { out[p] = out[p] * from_start; });
      shared_.mixing[head].get_row(sub_chunk_, left);
      multiply<Over::rows>(left, shared_.v, part_of<kHeadFragments>(out, first), 0, first);
      ending[head] = dots_with(shared_.d_out, out, head);
      each_fragment(head, [&](int p) { add_dots(out[p], diagonals[head], shared_.v.transposed(sub_chunk_, p)); });
    });
    each_of_side([&](int p) {
      Op d_gate;
      d_gate.set_words(0, shared_.d_gate[sub_chunk_][p][lane()]);
      out[p] = out[p] * d_gate.values();
    });
    this->store_all(this->channels(this->positions(chunk), op_.d_rows.z), out);
    return sum_lanes(ending);
  }

  DNAMAMBA_INLINE void back_through_values(int chunk, const Op (&diagonals)[kHeads], Spans& spans) const {
    Operands left;
    ChunkFragments d_v = {};
    ByHead starting, passing;
    this->get_rows(shared_.k, left);
    multiply<Over::columns>(left, shared_.d_h, d_v);
    each_head([&](int head) {
      const int first = head * kHeadFragments;
      const PerRow kept = this->kept(head);
      MmaFragment v[kSide];
      RowDots through_state, all;
      each_fragment(head, [&](int p) {
        v[p] = shared_.v.get(sub_chunk_, p).values();
        d_v[p] = d_v[p] * kept;
        through_state.add(d_v[p], v[p]);
      });
      shared_.mixing[head].get_column(sub_chunk_, left);
      multiply<Over::rows>(left, shared_.d_out, part_of<kHeadFragments>(d_v, first), 0, first);
      each_fragment(head, [&](int p) {
        all.add(d_v[p], v[p]);
        add_dots(d_v[p], diagonals[head], shared_.d_out.transposed(sub_chunk_, p));
      });
      passing[head] = through_state.lanes_part(), starting[head] = all.lanes_part();
    });
    this->store_all(this->channels(this->positions(chunk), op_.d_rows.v), d_v);
    spans.starting = sum_lanes(starting), spans.passing = sum_lanes(passing);
  }

  [[nodiscard]] DNAMAMBA_INLINE MmaFragment angle_gradient_of(const Matrix& turned,
                                                              const ChunkFragments& gradient) const {
    return angle_gradient(turned.get(sub_chunk_, 0).values(), turned.get(sub_chunk_, 1).values(), gradient[0],
                          gradient[1]);
  }

  DNAMAMBA_INLINE void store_keys(int chunk, const Rows& to, ChunkFragments& gradient) const {
    const auto view = this->positions(chunk).view(to, afresh(this->first_channel()));
    if constexpr (kTurns) {
      Rotation<S>::turn_by(angles_).forwards(gradient[0], gradient[1]);
      each_of_side([&](int n) { store(view, n, gradient[n]); });
    } else {
      this->store_all(view, gradient);
    }
  }

  DNAMAMBA_INLINE void back_through_keys(int chunk) {
    Operands left;
    const auto get_scaled = [&](const Matrix& from, const auto& factors_of) {
      this->get_rows(from, left);
      each_head([&](int head) {
        const PerRow factors = factors_of(head);
        each_fragment(head, [&](int p) { left[p] = scaled(left[p], factors); });
      });
    };
    ChunkFragments d_q = {};
    get_scaled(shared_.d_out, [&](int head) { return this->from_start(head); });
    multiply<Over::rows>(left, shared_.h, d_q);
    // So far q's gradient is what came through the state, whose rotation is therefore the opposite of q's.
    if constexpr (kTurns) d_state_angles_ = angle_gradient_of(shared_.q, d_q) * -1.F;
    shared_.d_matches.get_row(sub_chunk_, left);
    multiply<Over::rows>(left, shared_.k, d_q);
    if constexpr (kTurns) d_angles_ = angle_gradient_of(shared_.q, d_q);
    store_keys(chunk, op_.d_rows.q, d_q);

    ChunkFragments d_k = {};
    get_scaled(shared_.v, [&](int head) { return this->kept(head); });
    multiply<Over::rows>(left, shared_.d_h, d_k);
    shared_.d_matches.get_column(sub_chunk_, left);
    multiply<Over::rows>(left, shared_.q, d_k);
    if constexpr (kTurns) d_angles_ += angle_gradient_of(shared_.k, d_k);
    store_keys(chunk, op_.d_rows.k, d_k);
  }

  // Here the warp's rows are channels. Returns their sums of the whole decay times its gradient.
  DNAMAMBA_INLINE PerRow decay_state() {
    const float whole = fast_exp2(this->whole_decay());
    RowDots spanning;
    each_of_side([&](int n) {
      d_state_[n] = d_state_[n] * whole;
      spanning.add(d_state_[n], shared_.h.get(sub_chunk_, n).values());
    });
    if constexpr (kTurns) {
      shared_.d_rows.set(sub_chunk_, column_sums(d_angles_));
      shared_.d_state.set(sub_chunk_, column_sums(d_state_angles_ + angle_gradient_of(shared_.h, d_state_)));
    }
    return spanning.sums();
  }

  DNAMAMBA_INLINE void add_to_state() {
    const ChunkFactors& factors = storage_.factors[this->states_head()];
    Operands left;
    this->get_columns(shared_.d_out, left);
    each_of_side([&](int sub_chunk) {
      left[sub_chunk] =
          scaled(left[sub_chunk], exp2_of(as_columns(factors.so_far, sub_chunk) + factors.decays.sum(0, sub_chunk)));
    });
    multiply<Over::rows>(left, shared_.q, d_state_);
    if constexpr (kTurns) this->state_turn().forwards(d_state_[0], d_state_[1]);
  }

  // What spans a position is what spans the chunk's first, and what the positions before it opened. Returns the part of
  // the latter that lies within the sub-chunk.
  DNAMAMBA_INLINE PerRow share_spans(const Spans& spans, const PerRow& through_state) {
    const int head = this->lanes_head();
    const PerRow opened = both_rows(spans.starting - spans.ending), so_far = running_sum(opened);
    const float spanning =
        total(both_rows(spans.passing) - opened + (head == this->states_head() ? through_state : PerRow{}));
    if (lane_row() == kCore - 1 && lane_column() == 2 * head) {
      shared_.spanning[head].values[sub_chunk_] = spanning;
      shared_.opened[head].values[sub_chunk_] = so_far.at[1][0];
    }
    return so_far - opened;
  }

  DNAMAMBA_INLINE void back_through_steps(const HeadSubChunk<S>& own, const WeightsOf<S>& weights,
                                          const PerRow& earlier, const PerRow& d_own, const PerRow& starting) {
    const int head = this->lanes_head();
    const PerRow d_log_decay =
        earlier + (shared_.spanning[head].sum(0, kSide) + shared_.opened[head].sum(0, sub_chunk_));
    // A weight too small to divide by passes as small a gradient to dt.
    const PerRow lasting = weights.values().lasting, d_lasting = only(1e-30F < lasting, starting * inverse(lasting));
    PerRow d_delta{};
    if constexpr (kTurns) {
      const PerColumn d_beyond = shared_.d_state.sum(0, kSide) + shared_.d_rows.sum(0, sub_chunk_);
      store(own.view(op_.d_rows.turns, this->first_head_ * kTile), 0,
            Rotation<S>(own, weights.step.delta, 0).backward(d_angles_, d_beyond, d_delta));
    }
    PerHeadSums sums;
    weights.backward(own, {d_log_decay, d_own, d_lasting}, d_delta, op_.d_rows.steps, sums);
    d_dt_bias_ += sums.dt_bias.at[0][0] + sums.dt_bias.at[1][0];
    d_decay_log_ += sums.decay_log.at[0][0] + sums.decay_log.at[1][0];
  }

  DNAMAMBA_INLINE void store_sums(int64_t segment) {
    ByHead skip;
    each_head([&](int head) { skip[head] = {{{d_skip_[head]}, {0}}}; });
    const float sums[kPerHeadRows] = {total(PerRow{{{d_dt_bias_}, {0}}}), total(PerRow{{{d_decay_log_}, {0}}}),
                                      total(both_rows(sum_lanes(skip)))};
    // The factors are no longer needed, so their shared memory is reused.
    const auto parts = [&](int head, int which) -> BySubChunk& {
      return reinterpret_cast<BySubChunk*>(storage_.factors[head].so_far)[which];
    };
    if (lane() == 2 * this->lanes_head())
      Count<kPerHeadRows>{}.each([&](int i) { parts(this->lanes_head(), i).values[sub_chunk_] = sums[i]; });
    __syncthreads();
    if (thread_index() >= kHeads * kPerHeadRows) return;
    const int head = thread_index() / kPerHeadRows, which = thread_index() % kPerHeadRows;
    op_.d_parameters.per_head[(segment * kPerHeadRows + which) * in_.sizes.heads + this->first_head_ + head] =
        parts(head, which).sum(0, kSide);
  }

  const SsdBackward& op_;
  Shared& shared_;
  ChunkFragments d_state_;
  float d_dt_bias_ = 0, d_decay_log_ = 0, d_skip_[kHeads] = {};
  MmaFragment angles_, d_angles_, d_state_angles_;
};

template <class S>
void run_passes(const SsdBackward& op, const Launch& launch) {
  const SsdInputs& in = op.in;
  float* d_aggregates = nullptr;
  if (in.packing.segments > in.packing.sequences) {
    d_aggregates = launch.scratch(in.sizes.aggregate_floats(in.packing));
    start_pass<BackwardPass<S, false>, S>(op, d_aggregates, launch);
    find_segment_entries(in, true, d_aggregates, op.d_state_out, launch);
  }
  run_in_parts<S>(op, in.sizes.channels() / kChunkRows, launch, [&](const SsdBackward& in_parts) {
    start_pass<BackwardPass<S, true>, S>(in_parts, d_aggregates, launch);
  });
}

}  // namespace

void run_in_chunks(const SsdBackward& op, const Launch& launch) {
  if (op.in.chunk_states == nullptr) throw std::logic_error("the forward pass kept no states");
  op.in.sizes.rule == Rule::mamba2 ? run_passes<Mamba2Chunks>(op, launch) : run_passes<Mamba3Chunks>(op, launch);
}

}  // namespace dnamamba::kernels::cuda
