// The chunked SSD's forward pass, with the shapes of kernels/ssd.hpp. GEMMs take bf16 and sum in fp32, and the state is
// fp32. With h the state before a chunk, h' the one after it, and W the weight of each position's v·kᵀ in each output:
//
//   M = (q·kᵀ) ∘ W + D,    y = (M·v + from_start ∘ (q·hᵀ))·silu(z),    h' = whole·h + (kept ∘ v)ᵀ·k
#include "kernels/chunked/chunk_loop.cuh"
#include "kernels/chunked/ssd.hpp"

namespace dnamamba::kernels::cuda {
namespace {

// Without Outputs it makes the aggregates.
template <class S, bool Outputs>
class ForwardPass : ChunkLoop<S> {
  using Base = ChunkLoop<S>;
  using Base::kHeads, Base::kHeadFragments, Base::kTurns, Base::in_, Base::sub_chunk_, Base::storage_;
  enum Input : uint8_t { kKeys, kValues, kQueries, kInputs };

 public:
  static constexpr int kResidentBlocks = Outputs && kTurns ? 3 : 4;

  struct Shared {
    Matrix k, v, h;
    StagedRows staged[kSide][kInputs];
    typename Base::Storage storage;
  };

  DNAMAMBA_INLINE ForwardPass(const SsdForward& op, const S& shape, Shared& shared)
      : Base(op.in, shape, shared.storage), op_(op), shared_(shared) {}

  DNAMAMBA_INLINE void run(float* aggregates) {
    const int64_t size = in_.sizes.state_size();
    const auto slot_of = [&](int64_t sequence) { return in_.packing.slot_in(in_.state_in, sequence, size); };
    if (!this->template begin_state<Outputs>(slot_of, aggregates, state_)) return;

    request_for_state(0);
    if constexpr (Outputs) this->request(staged(kQueries), in_.rows.q, 0);
    DNAMAMBA_ROLLED
    for (int chunk = 0; chunk < this->chunks_; ++chunk) take(chunk);
    end_copies();

    const SegmentLoop<S> loop = this->segment();
    if constexpr (!Outputs) {
      leave_aggregate(this->aggregate_in(aggregates, loop));
    } else if (loop.is_last()) {
      this->store_state(this->states_in(in_.packing.slot_out(op_.state_out, loop.start.sequence, size)), state_);
    }
  }

 private:
  // The buffer of kQueries stages q, and then z.
  [[nodiscard]] DNAMAMBA_INLINE StagedRows& staged(Input which) const { return shared_.staged[sub_chunk_][which]; }

  DNAMAMBA_INLINE void request_for_state(int chunk) const {
    this->request(staged(kKeys), in_.rows.k, chunk);
    this->request(staged(kValues), in_.rows.v, chunk, this->first_channel());
    this->prefetch_steps(this->positions(chunk));
  }

  DNAMAMBA_INLINE void take(int chunk) {
    const HeadSubChunk<S> own = this->positions(chunk);
    const WeightsOf<S> weights(own);
    __syncthreads();
    const MmaFragment angles = this->share_factors(own, weights);
    if constexpr (kTurns) this->state_turn().backwards(state_[0], state_[1]);
    if constexpr (Outputs) this->put_rows(shared_.h, state_);

    end_copies();
    Inputs v;
    Operands ready;
    staged(kValues).read(v);
    this->put_rows(shared_.v, v);
    this->prepare_side(own, kKeySide, staged(kKeys), angles, ready);
    this->put_rows(shared_.k, ready);
    if constexpr (Outputs) {
      this->prepare_side(own, kQuerySide, staged(kQueries), angles, ready);
      this->request(staged(kQueries), in_.rows.z, chunk, this->first_channel());
      group_copies();
    }
    request_for_state(chunk + 1);
    publish_shared_tiles();

    if constexpr (Outputs) {
      if (in_.chunk_states != nullptr && this->has_kept_state(chunk))
        this->each_kept_word(chunk, shared_.h, [](const uint4* word, uint4* kept) { store_streaming(kept, *word); });
      find_outputs(chunk, ready);
    }
    update_state();
  }

  DNAMAMBA_INLINE void find_outputs(int chunk, const Operands& q) const {
    ChunkFragments out = {};
    multiply<Over::columns>(q, shared_.h, out);
    Count<kHeads>{}.each([&](int head) {
      const PerRow from_start = this->from_start(head);
      for (MmaFragment& x : part_of<kHeadFragments>(out, head * kHeadFragments)) x = x * from_start;
    });
    this->each_earlier_sub_chunk(
        q, shared_.k, [&](int sub_chunk, const MmaFragment& matches, auto is_own, const auto& weights) {
          Count<kHeads>{}.each([&](int head) {
            const Op mixing(decltype(is_own)::value
                                ? multiply_add(matches, weights(head), this->own_mixing(head, matches))
                                : matches * weights(head));
            Count<kHeadFragments>{}.each([&](int i) {
              const int p = head * kHeadFragments + i;
              add_dots(out[p], mixing, shared_.v.transposed(sub_chunk, p));
            });
          });
        });
    end_copies<1>();
    Inputs z;
    staged(kQueries).read(z);
    each_of_side([&](int p) { out[p] = out[p] * Silu<1>(z[p].values()).value(); });
    this->store_all(this->channels(this->positions(chunk), op_.y), out);
    this->request(staged(kQueries), in_.rows.q, chunk + 1);
  }

  DNAMAMBA_INLINE void update_state() {
    const ChunkFactors& factors = storage_.factors[this->states_head()];
    Operands written;
    this->get_columns(shared_.v, written);
    each_of_side([&](int sub_chunk) {
      written[sub_chunk] = scaled(
          written[sub_chunk], exp2_of(factors.decays.sum(sub_chunk, kSide) - as_columns(factors.source, sub_chunk)));
    });
    const float decay = this->whole_decay(), whole = fast_exp2(decay);
    // The sum is made outside the tensor cores, which round towards zero. Halves take fewer registers.
    constexpr int kAtOnce = Outputs ? kSide / 2 : kSide;
    Count<kSide / kAtOnce>{}.each([&](int part) {
      MmaFragment added[kAtOnce] = {};
      multiply<Over::rows>(written, shared_.k, added, 0, part * kAtOnce);
      Count<kAtOnce>{}.each(
          [&](int i) { state_[part * kAtOnce + i] = multiply_add(whole, state_[part * kAtOnce + i], added[i]); });
    });
    decay_ += decay;
    if constexpr (kTurns && !Outputs)
      angles_ = map([](float x) { return x - 2 * rintf(0.5F * x); }, angles_ + storage_.angles.sum(0, kSide));
  }

  DNAMAMBA_INLINE void leave_aggregate(float* aggregate) {
    this->store_state(aggregate, state_);
    if (sub_chunk_ % kHeadFragments > 0 || lane_row() > 0) return;
    float* map = aggregate + kHeadFragments * kTile * kChunkRows;
    store_pack(map + kAggregateAngles + 4 * lane_column(), packed<float>(angles_.at[0]));
    if (lane() == 0) map[kAggregateDecay] = decay_;
  }

  const SsdForward& op_;
  Shared& shared_;
  ChunkFragments state_;
  float decay_ = 0;
  PerColumn angles_{};
};

template <class S>
void run_passes(const SsdForward& op, const Launch& launch) {
  const SsdInputs& in = op.in;
  if (in.packing.segments > in.packing.sequences) {
    start_pass<ForwardPass<S, false>, S>(op, in.aggregates, launch);
    find_segment_entries(in, false, in.aggregates, in.state_in, launch);
  }
  start_pass<ForwardPass<S, true>, S>(op, in.aggregates, launch);
}

}  // namespace

void run_in_chunks(const SsdForward& op, const Launch& launch) {
  check_row_count(op.in.packing.rows + kChunkRows);
  op.in.sizes.rule == Rule::mamba2 ? run_passes<Mamba2Chunks>(op, launch) : run_passes<Mamba3Chunks>(op, launch);
}

}  // namespace dnamamba::kernels::cuda
