// The backward pass of Mamba-2 and Mamba-3 with chunks of 64 positions. kernels/ssd/mamba_rule.hpp has the products.
//
// A block takes 64 channels, so every matrix is 64 × 64. Each of its four warps makes 16 rows of every product:
// those of one tile's positions, or of 16 channels of the state's gradient.
#include "kernels/ssd/passes.hpp"
#include "kernels/tile/shared_tile.cuh"

namespace dnamamba::kernels::cuda {
namespace {

constexpr int kSide = kSlabTiles;  // in squares
constexpr int kThreads = kSide * kWarp;
constexpr int kResidentBlocks = 2;  // a third would make them spill registers
using Matrix = Panel<kSide, kSide>;
using Operands = Op[kSide];

DNAMAMBA_INLINE void store_tile(float* by_position, int tile, const PerRow& x) {
  if (lane_column() < kOwnRows) by_position[tile * kTile + lanes_row(row_index())] = lanes_row(x);
}

DNAMAMBA_INLINE void store_tile(float* by_tile, int tile, const PerColumn& x) {
  const float (&own)[kOwnColumns] = x.at[0];
  if (lane_row() == 0)
    store_pack(by_tile + tile * kTile + 4 * lane_column(), Pack<float, 4>{{own[0], own[1], own[2], own[3]}});
}

DNAMAMBA_INLINE PerColumn tile_as_columns(const float* by_position, int tile) {
  return gather(by_position + tile * kTile, column_index());
}

// Over the tiles from `first` up to `end`.
DNAMAMBA_INLINE auto sum_tiles(int first, int end, const auto& value_of) {
  decltype(value_of(0)) sum{};
  Count<kSide>{}.each([&](int tile) { sum = sum + value_of(tile) * (tile >= first && tile < end ? 1.F : 0.F); });
  return sum;
}

DNAMAMBA_INLINE float sum_tiles(int first, int end, const float (&values)[kSide]) {
  return sum_tiles(first, end, [&](int tile) { return values[tile]; });
}

template <class S>
class SlabBackward {
  static constexpr int kHeadSquares = S::kValues, kHeads = kSide / kHeadSquares;
  static constexpr bool kTurns = S::kRule == Rule::mamba3;
  using HeadSquares = Square[kHeadSquares];
  using Input = Fetched<bf16>;

  // What the warps tell each other of one head.
  struct Board {
    float lasting[kSlabRows], to_tile_end[kSlabRows], from_start[kSlabRows];
    float d_lasting[kSide * (kSide + 1) / 2][kTile];  // from each tile, for itself and those before it
    float log_decay[kSide], ending[kSide], passing[kSide];
  };

  // Each tile's angles, and the gradients of those by which its rows and the state were turned.
  struct AngleBoard {
    float angles[kTurns ? kSlabRows : 1], d_rows[kTurns ? kSlabRows : 1], d_state[kTurns ? kSlabRows : 1];
  };

  // One head at this warp's tile. A decay's logarithm gets the gradients of the factors that span it: those that
  // end at or after its position, and those that pass from before it to the slab's end.
  struct Own {
    SsdWeights step;
    PerRow so_far, d_own, d_lasting, ending, passing;
  };

 public:
  struct Shared {
    Matrix q, k, v, h, d_h, d_out, d_matches, mixing[kHeads];
    alignas(16) Board boards[kHeads];
    float d_whole[kSide];
    alignas(16) AngleBoard turns;
  };

  DNAMAMBA_INLINE SlabBackward(const HeadsBackward& op, const S& shape, Shared& shared)
      : op_(op),
        shared_(shared),
        walk_(op.in, shape, int64_t{blockIdx.x} * kHeads),
        // Later tiles have more to do, so the blocks give them to different schedulers.
        tile_((warp_index() + static_cast<int>(blockIdx.x)) % kSide) {
    Count<kHeads>{}.each([&](int head) { heads_[head] = Head::of(op.in, walk_.head.index + head); });
  }

  DNAMAMBA_INLINE void run(float* d_links) {
    const HeadInputs& in = op_.in;
    const int64_t sequence = walk_.start.sequence, size = in.sizes.state_size();
    const auto rows_of = [&](auto* slot) { return slot_rows(slot, in.sizes, walk_.head.index, tile_); };
    if (walk_.is_whole()) {
      const auto from = rows_of(in.packing.slot_out(op_.d_state_out, sequence, size));
      each([&](int n) { d_state_[n] = load(from, n); });
    } else {
      const Shelf link = link_of(d_links, in, sequence, walk_.segment, walk_.head.index + tile_ / kHeadSquares);
      each([&](int n) { d_state_[n] = link.get(walk_.shape.place(tile_ % kHeadSquares, n)); });
    }

    DNAMAMBA_ROLLED
    for (slab_ = (walk_.chunks - 1) / kSide; slab_ >= 0; --slab_) {
      begin_slab();
      publish_panels();
      back_through_outputs();
      publish_panels();
      back_through_state();
      __syncthreads();
      Count<kHeads>{}.each([&](int head) { back_through_steps(head); });
    }

    if (walk_.is_first()) {
      const auto to = rows_of(in.packing.slot_in(op_.d_state_in, sequence, size));
      each([&](int n) { store(to, n, d_state_[n]); });
    }
    store_sums();
  }

 private:
  static DNAMAMBA_INLINE void each(const auto& body) { Count<kSide>{}.each(body); }

  [[nodiscard]] DNAMAMBA_INLINE Chunk<S> chunk(int head = 0) const {
    Chunk<S> own = walk_.chunk(slab_ * kSide + tile_);
    if (slab_ * kSide + tile_ >= walk_.chunks) own.rest = 0;
    own.head = heads_[head];
    return own;
  }

  DNAMAMBA_INLINE void get_rows(const Matrix& from, Operands& to) const {
    each([&](int i) { to[i] = from.get<Factor::left>(tile_, i); });
  }

  DNAMAMBA_INLINE void get_columns(const Matrix& from, Operands& to) const {
    each([&](int i) { to[i] = from.transposed<Factor::left>(i, tile_); });
  }

  [[nodiscard]] DNAMAMBA_INLINE float decay_over(int head, int first_tile, int end_tile) const {
    return exp_of(sum_tiles(first_tile, end_tile, shared_.boards[head].log_decay));
  }

  [[nodiscard]] DNAMAMBA_INLINE PerColumn angles_over(const float* by_tile, int first, int end) const {
    return sum_tiles(first, end, [&](int tile) { return columns_at(by_tile, tile); });
  }

  [[nodiscard]] DNAMAMBA_INLINE Turn<PerColumn> state_turn() const {
    return Rotation<S>::turn_by(angles_over(shared_.turns.angles, 0, kSide));
  }

  DNAMAMBA_INLINE void prefetch_slab_before() const {
    if (slab_ == 0) return;
    const Chunk<S> next = walk_.chunk((slab_ - 1) * kSide + tile_);
    next.prefetch_inputs(true);
    prefetch(next.channels(op_.d_y));
    if constexpr (kTurns) prefetch(next.view(op_.in.rows.steps, 0));
    prefetch(walk_.slab_entry(slab_ - 1).first + tile_ * kSide * Op::kFloats, kSide * Op::kFloats);
  }

  DNAMAMBA_INLINE void begin_slab() {
    const Chunk<S> own = chunk();
    Input q[kSide], k[kSide], v[kSide];
    Operands h, ready;
    fetch_keys(own, kQuerySide, q);
    fetch_keys(own, kKeySide, k);
    each([&](int p) { v[p] = fetch(own.channels(op_.in.rows.v), p); });
    each([&](int n) { h[n] = walk_.slab_entry(slab_).get(tile_ * kSide + n); });
    each([&](int n) { shared_.d_h.put(tile_, n, Op(d_state_[n])); });

    Count<kHeads>{}.each([&](int head) {
      const WeightsOf<S> weights(chunk(head));
      Decays<S> decays(walk_.shape);
      own_[head].step = weights.values();
      decays.set(own_[head].step.log_decay);
      own_[head].so_far = decays.so_far;
      Board& board = shared_.boards[head];
      store_tile(board.lasting, tile_, own_[head].step.lasting);
      store_tile(board.to_tile_end, tile_, decays.to_end);
      if (lane() == kWarp - 1) board.log_decay[tile_] = decays.so_far.at[1][0];
      if constexpr (kTurns) {
        const Rotation<S> rotation(own, weights.step.delta, 0);
        angles_ = rotation.of_rows();
        store_tile(shared_.turns.angles, tile_, rotation.of_state());
      }
    });
    prefetch_slab_before();
    each([&](int p) { shared_.v.put(tile_, p, Op(v[p])); });

    Turn<Square> turns[1];
    if constexpr (kTurns) {
      __syncthreads();
      angles_ += angles_over(shared_.turns.angles, tile_ + 1, kSide);
      turns[0] = Rotation<S>::turn_by(angles_);
      Square real = h[0].values(), imaginary = h[1].values();
      state_turn().backwards(real, imaginary);
      h[0] = Op(real), h[1] = Op(imaginary);
    }
    each([&](int n) { shared_.h.put(tile_, n, h[n]); });
    prepare_keys(own, kQuerySide, q, turns, ready);
    each([&](int n) { shared_.q.put(tile_, n, ready[n]); });
    prepare_keys(own, kKeySide, k, turns, ready);
    each([&](int n) { shared_.k.put(tile_, n, ready[n]); });
  }

  // The decay from each position of an earlier tile to each of this one's.
  [[nodiscard]] DNAMAMBA_INLINE Square decays_from(int head, int tile) const {
    const Board& board = shared_.boards[head];
    return exp_of(own_[head].so_far + sum_tiles(tile + 1, tile_, board.log_decay)) *
           tile_as_columns(board.to_tile_end, tile);
  }

  // To z's gradient, and that of the outputs before the gate.
  DNAMAMBA_INLINE void back_through_gate(int head, const SlabSquares& matches, const Square& within,
                                         const PerRow& from_start, Op (&d_out)[kHeadSquares]) {
    const Chunk<S> own = chunk(head);
    const int first = head * kHeadSquares;
    Input z[kHeadSquares], d_gated[kHeadSquares];
    Count<kHeadSquares>{}.each([&](int p) {
      z[p] = fetch(own.channels(op_.in.rows.z), p);
      d_gated[p] = fetch(own.channels(op_.d_y), p);
    });
    Operands left;
    HeadSquares out = {};
    get_rows(shared_.q, left);
    multiply<Over::columns>(left, shared_.h, out, first);
    Count<kHeadSquares>{}.each([&](int p) { out[p] = out[p] * from_start; });

    each([&](int tile) {
      const PerColumn lasting = tile_as_columns(shared_.boards[head].lasting, tile);
      left[tile] = Op(Square{});
      if (tile < tile_) left[tile] = Op(matches[tile] * decays_from(head, tile) * lasting);
      if (tile == tile_) {
        const Square weights = where(walk_.shape.same_position(), own_[head].step.own, within * lasting);
        left[tile] = Op(multiply_add(matches[tile], weights, on_diagonal(own.head.skip)));
      }
      shared_.mixing[head].put(tile_, tile, left[tile]);
    });
    multiply<Over::rows>(left, shared_.v, out, 0, first);

    Count<kHeadSquares>{}.each([&](int p) {
      const typename S::Gate gate(z[p].values());
      const Square d_y = d_gated[p].values();
      store(own.channels(op_.d_rows.z), p, d_y * out[p] * gate.slope());
      d_out[p] = Op(d_y * gate.value());
      shared_.d_out.put(tile_, first + p, d_out[p]);
    });
  }

  // Adds to the matches' gradient, and finds those of the weights.
  DNAMAMBA_INLINE void back_through_mixing(int head, const SlabSquares& matches, const Square& within,
                                           const Op (&d_out)[kHeadSquares], Operands& d_matches) {
    Own& own = own_[head];
    Board& board = shared_.boards[head];
    SlabSquares d_mixing = {};
    multiply<Over::columns>(d_out, shared_.v, d_mixing, 0, head * kHeadSquares);
    ColumnSums d_lasting;
    RowDots ending;
    each([&](int tile) {
      if (head == 0) d_matches[tile] = Op(Square{});
      if (tile > tile_) return;
      const Square& matched = matches[tile];
      const Square decayed = d_mixing[tile] * (tile == tile_ ? within : decays_from(head, tile));
      Square d_matched = decayed * tile_as_columns(board.lasting, tile);
      d_lasting.add(tile, decayed, matched);
      ending.add(d_matched, matched);
      if (tile == tile_) {
        const Square d_diagonal = on_diagonal(d_mixing[tile]);
        sums_[head].skip += row_sums(d_diagonal);
        own.d_own = row_sums(d_diagonal * matched);
        d_matched = multiply_add(d_diagonal, own.step.own, d_matched);
      }
      d_matches[tile] = Op(head == 0 ? d_matched : d_matched + d_matches[tile].values());
    });
    own.ending = ending.sums();
    d_lasting.share_out([&](int tile, int c, float sum) {
      if (tile <= tile_)
        board.d_lasting[tile_ * (tile_ + 1) / 2 + tile][2 * lane_column() + c % 2 + c / 2 * kCore] = sum;
    });
  }

  DNAMAMBA_INLINE void back_through_outputs() {
    Operands left, d_matches;
    SlabSquares matches = {};
    get_rows(shared_.q, left);
    multiply<Over::columns>(left, shared_.k, matches);

    Op d_out[kHeads][kHeadSquares];
    PerRow from_start[kHeads];
    Count<kHeads>{}.each([&](int head) {
      Board& board = shared_.boards[head];
      const PerRow& so_far = own_[head].so_far;
      from_start[head] = exp_of(so_far + sum_tiles(0, tile_, board.log_decay));
      store_tile(board.from_start, tile_, from_start[head]);
      const Square within = only(walk_.shape.earlier(), exp_of(so_far - as_columns(so_far)));
      back_through_gate(head, matches, within, from_start[head], d_out[head]);
      back_through_mixing(head, matches, within, d_out[head], d_matches);
    });
    each([&](int tile) { shared_.d_matches.put(tile_, tile, d_matches[tile]); });

    SlabSquares d_q;
    Count<kHeads>{}.each([&](int head) {
      SlabSquares recalled = {};
      multiply<Over::rows>(d_out[head], shared_.h, recalled, head * kHeadSquares);
      RowDots d_from_start;
      each([&](int n) {
        d_from_start.add(recalled[n], shared_.q.get(tile_, n).values());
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

  [[nodiscard]] DNAMAMBA_INLINE Square angle_gradient_of(const Matrix& turned, const SlabSquares& gradient) const {
    return angle_gradient(turned.get(tile_, 0).values(), turned.get(tile_, 1).values(), gradient[0], gradient[1]);
  }

  DNAMAMBA_INLINE void store_keys(const Rows& to, SlabSquares& gradient) const {
    if constexpr (kTurns) Rotation<S>::turn_by(angles_).forwards(gradient[0], gradient[1]);
    const auto view = chunk().view(to, walk_.head.index / kHeads * kSlabRows);
    each([&](int n) { store(view, n, gradient[n]); });
  }

  // To v's gradient. Returns the weight of each v·kᵀ in the state after the slab.
  DNAMAMBA_INLINE PerRow back_through_values(int head) {
    Own& own = own_[head];
    Board& board = shared_.boards[head];
    const int first = head * kHeadSquares;
    const RowIndex rows = row_index();
    const PerRow to_end = gather(board.to_tile_end + tile_ * kTile, rows) * decay_over(head, tile_ + 1, kSide);
    const PerRow lasting = gather(board.lasting + tile_ * kTile, rows), kept = lasting * to_end;
    Operands left;
    HeadSquares d_v = {};
    get_rows(shared_.k, left);
    multiply<Over::columns>(left, shared_.d_h, d_v, first);
    RowDots d_kept_parts;
    Count<kHeadSquares>{}.each([&](int p) {
      d_kept_parts.add(d_v[p], shared_.v.get(tile_, first + p).values());
      d_v[p] = d_v[p] * kept;
    });
    get_columns(shared_.mixing[head], left);
    multiply<Over::rows>(left, shared_.d_out, d_v, 0, first);
    const auto to = chunk(head).channels(op_.d_rows.v);
    Count<kHeadSquares>{}.each([&](int p) { store(to, p, d_v[p]); });

    PerRow d_within{};
    each([&](int tile) {
      if (tile >= tile_) d_within += gather(board.d_lasting[tile * (tile + 1) / 2 + tile_], rows);
    });
    const PerRow d_kept = d_kept_parts.sums();
    own.d_lasting = multiply_add(d_kept, to_end, d_within);
    own.ending = own.ending - d_within * lasting;
    own.passing = d_kept * kept;
    const float ending = total(own.ending), passing = total(own.passing);
    if (lane() == 0) board.ending[tile_] = ending, board.passing[tile_] = passing;
    return kept;
  }

  DNAMAMBA_INLINE void back_through_state() {
    Operands left;
    Count<kHeads>{}.each([&](int head) {
      const PerRow kept = back_through_values(head);
      Count<kHeadSquares>{}.each([&](int p) {
        const int square = head * kHeadSquares + p;
        left[square] = Op(shared_.v.get(tile_, square).values() * kept);
      });
    });
    SlabSquares d_k = {};
    multiply<Over::rows>(left, shared_.d_h, d_k);
    get_columns(shared_.d_matches, left);
    multiply<Over::rows>(left, shared_.q, d_k);
    if constexpr (kTurns) d_angles_ += angle_gradient_of(shared_.k, d_k);
    store_keys(op_.d_rows.k, d_k);

    // From here on the warp's rows are channels.
    const int head = tile_ / kHeadSquares;
    const float whole = decay_over(head, 0, kSide);
    RowDots d_whole_parts;
    each([&](int n) {
      d_state_[n] = d_state_[n] * whole;
      d_whole_parts.add(d_state_[n], shared_.h.get(tile_, n).values());
    });
    const float d_whole = total(d_whole_parts.sums());
    if (lane() == 0) shared_.d_whole[tile_] = d_whole;
    if constexpr (kTurns) {
      store_tile(shared_.turns.d_rows, tile_, column_sums(d_angles_));
      store_tile(shared_.turns.d_state, tile_, d_state_angles_ + column_sums(angle_gradient_of(shared_.h, d_state_)));
    }
    get_columns(shared_.d_out, left);
    each([&](int tile) { left[tile] = scaled(left[tile], tile_as_columns(shared_.boards[head].from_start, tile)); });
    multiply<Over::rows>(left, shared_.q, d_state_);
    if constexpr (kTurns) state_turn().forwards(d_state_[0], d_state_[1]);
  }

  DNAMAMBA_INLINE void back_through_steps(int head) {
    const Chunk<S> positions = chunk(head);
    const WeightsOf<S> weights(positions);
    const Own& own = own_[head];
    const Board& board = shared_.boards[head];
    const float beyond = sum_tiles(tile_ + 1, kSide, board.ending) + sum_tiles(0, tile_, board.passing) +
                         sum_tiles(head * kHeadSquares, (head + 1) * kHeadSquares, shared_.d_whole);
    const PerRow d_log_decay =
        row_sums(where(walk_.shape.earlier(), as_columns(own.passing), as_columns(own.ending))) + beyond;
    PerRow d_delta{};
    if constexpr (kTurns) {
      const PerColumn d_beyond =
          angles_over(shared_.turns.d_state, 0, kSide) + angles_over(shared_.turns.d_rows, 0, tile_);
      store(positions.view(op_.d_rows.turns, positions.head.index * kTile), 0,
            Rotation<S>(positions, weights.step.delta, 0).backward(d_angles_, d_beyond, d_delta));
    }
    weights.backward(positions, {d_log_decay, own.d_own, own.d_lasting}, d_delta, op_.d_rows.steps, sums_[head]);
  }

  DNAMAMBA_INLINE void store_sums() {
    Count<kHeads>{}.each([&](int head) {
      const float sums[kPerHeadRows] = {total(sums_[head].dt_bias), total(sums_[head].decay_log),
                                        total(sums_[head].skip)};
      if (lane() == 0) Count<kPerHeadRows>{}.each([&](int i) { shared_.boards[head].d_lasting[i][tile_] = sums[i]; });
    });
    __syncthreads();
    if (thread_index() >= kHeads * kPerHeadRows) return;
    const int head = thread_index() / kPerHeadRows, which = thread_index() % kPerHeadRows;
    op_.d_parameters.per_head[(walk_.segment * kPerHeadRows + which) * op_.in.sizes.heads + walk_.head.index + head] =
        sum_tiles(0, kSide, [&](int tile) { return shared_.boards[head].d_lasting[which][tile]; });
  }

  const HeadsBackward& op_;
  Shared& shared_;
  Walk<S> walk_;
  int tile_, slab_ = 0;
  Head heads_[kHeads];
  SlabSquares d_state_;
  Own own_[kHeads];
  PerHeadSums sums_[kHeads];
  Square angles_, d_angles_;
  PerColumn d_state_angles_;
};

template <class S>
__global__ void __launch_bounds__(kThreads, kResidentBlocks)
    slab_backward(const __grid_constant__ HeadsBackward op, const __grid_constant__ S shape, float* d_links) {
  extern __shared__ __align__(128) unsigned char slab_memory[];
  SlabBackward<S>(op, shape, *reinterpret_cast<typename SlabBackward<S>::Shared*>(slab_memory)).run(d_links);
}

template <class S>
void start_slabs(const HeadsBackward& op, float* d_links, const Launch& launch) {
  constexpr size_t kBytes = sizeof(typename SlabBackward<S>::Shared);
  start(slab_backward<S>, op.in.packing.segments * op.in.sizes.channels() / kSlabRows, kThreads, kBytes / sizeof(float),
        launch, op, S::of(op.in), d_links);
}

}  // namespace

void go_back_by_slabs(const HeadsBackward& op, float* d_links, const Launch& launch) {
  if (op.in.slab_states == nullptr) throw std::logic_error("the forward pass kept no states");
  if (op.in.sizes.rule == Rule::mamba2) return start_slabs<Shape<Rule::mamba2, bf16, 2, 4>>(op, d_links, launch);
  start_slabs<Shape<Rule::mamba3, bf16, 4, 4, 1, 1>>(op, d_links, launch);
}

}  // namespace dnamamba::kernels::cuda
