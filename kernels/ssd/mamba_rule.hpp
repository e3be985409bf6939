// One sub-chunk of Mamba-2, Mamba-3 or its MIMO form, as GEMMs. With h the state before the sub-chunk, the Decays of
// sub_chunk.hpp and the weights of mamba_weights.hpp, W is between ∘ lasting below the diagonal and `own` on it:
//
//   M = (q·kᵀ) ∘ W + D,    o = M·v + from_start ∘ (q·hᵀ),    y = o·silu(z)
//   h' = whole·h + (kept ∘ v)ᵀ·k,    kept = to_end ∘ lasting
//
// The backward pass has do = dy·silu(z) and dS = (do·vᵀ) ∘ W:
//
//   dz = dy·o·silu'(z)                   dv = Mᵀ·do + kept ∘ (k·dh'ᵀ)
//   dq = dS·k + (from_start ∘ do)·h      dk = dSᵀ·q + (kept ∘ v)·dh'
//   dh = whole·dh' + (from_start ∘ do)ᵀ·q
//
// The state stays in the scratch, and is worked on 16 values at a time.
#pragma once

#include "kernels/ssd/mamba_weights.hpp"
#include "kernels/ssd/mimo.hpp"
#include "kernels/ssd/rotation.hpp"

namespace dnamamba::kernels::DNAMAMBA_BACK_END {

enum Side : uint8_t { kQuerySide, kKeySide };

template <class S>
DNAMAMBA_INLINE void fetch_keys(const HeadSubChunk<S>& sub_chunk, Side side,
                                Fetched<typename S::T> (&x)[S::kMostStates]) {
  const auto from = sub_chunk.keys(side == kQuerySide ? sub_chunk.in.rows.q : sub_chunk.in.rows.k);
  sub_chunk.shape.states.each([&](int n) { x[n] = fetch(from, n); });
}

// Returns the scale that gives each row a root mean square of 1.
template <class S>
DNAMAMBA_INLINE PerRow unpack_keys(const HeadSubChunk<S>& sub_chunk,
                                   const Fetched<typename S::T> (&fetched)[S::kMostStates],
                                   MmaFragment (&x)[S::kMostStates]) {
  RowDots squares;
  sub_chunk.shape.states.each([&](int n) {
    x[n] = fetched[n].values();
    squares.add(x[n], x[n]);
  });
  return inverse_root(squares.sums() * fast_inverse(static_cast<float>(sub_chunk.in.sizes.unpadded_states)) +
                      float{kNormEpsilon});
}

// Array 0 is the norm's weight, and array 1 + h the bias of head h.
DNAMAMBA_INLINE int key_parameter_offset(const SsdSizes& sizes, Side side, int array) {
  return (side * (1 + sizes.heads) + array) * sizes.rank * sizes.states;
}

template <class S>
DNAMAMBA_INLINE void prepare_keys(const HeadSubChunk<S>& sub_chunk, Side side,
                                  const Fetched<typename S::T> (&fetched)[S::kMostStates],
                                  const Turn<MmaFragment> (&turns)[S::kMostAngles],
                                  typename S::Op (&ready)[S::kMostStates]) {
  const S& shape = sub_chunk.shape;
  if constexpr (S::kRule == Rule::mamba3) {
    MmaFragment x[S::kMostStates];
    const PerRow scale = unpack_keys(sub_chunk, fetched, x);
    const float* weight = sub_chunk.in.parameters.keys + key_parameter_offset(sub_chunk.in.sizes, side, 0);
    const float* bias = weight + (1 + sub_chunk.head.index) * shape.rank * shape.states * kTile;
    shape.states.each([&](int n) {
      x[n] = multiply_add(x[n] * scale, load_row(weight, n), shape.load_per_rank(bias, shape.states * kTile, n));
    });
    shape.angles.each([&](int a) { turns[a].backwards(x[a], x[shape.angles + a]); });
    shape.states.each([&](int n) { ready[n] = typename S::Op(x[n]); });
  } else {
    shape.states.each([&](int n) { ready[n] = typename S::Op(fetched[n]); });
  }
}

template <class S>
class MambaRule {
  using Op = typename S::Op;
  using Weights = WeightsOf<S>;
  using Gate = typename S::Gate;
  using Input = Fetched<typename S::T>;
  using Fragments = MmaFragment[S::kMostStates];
  using Operands = Op[S::kMostStates];

 public:
  static constexpr int kForwardRows = 0;
  // The scratch also holds the sums that become the MIMO weights' gradients, and then o's gradient.
  static int backward_fragments(const S& shape) { return MimoSums<S>::fragments(shape) + shape.values.value; }

  // A segment scales and rotates each state on its own, so a row of ones, as complex numbers, records that.
  static DNAMAMBA_INLINE MmaFragment probe(const S& shape, int /*p*/, int n) {
    return MmaFragment{} + (n >= shape.angles && n < 2 * shape.angles ? 0.F : 1.F);
  }

  static DNAMAMBA_INLINE void carry(const S& shape, const Scratch& probed, bool gradient, Fragments& state) {
    shape.angles.each([&](int a) {
      const Turn<MmaFragment> turn{probed.get(a), probed.get(shape.angles + a) * (gradient ? -1.F : 1.F)};
      turn.forwards(state[a], state[shape.angles + a]);
    });
    shape.states.each([&](int n) {
      if (n >= 2 * shape.angles) state[n] = state[n] * probed.get(n);
    });
  }

  // Without Queries it can only run update_state, and without Keys only update_state_gradient.
  template <bool Queries, bool Keys>
  static DNAMAMBA_INLINE MambaRule of(const HeadSubChunk<S>& sub_chunk) {
    return MambaRule(sub_chunk, std::bool_constant<Queries>(), std::bool_constant<Keys>());
  }

  // Updates the state and makes no output. The probe's rows, after the head's own, get v = 0. `keep` is called with
  // each fragment of the incoming state.
  template <int RowFragments>
  DNAMAMBA_INLINE void update_state(const auto& state, Count<RowFragments> rows, const auto& keep) const {
    Operands k_t;
    transpose(k_, k_t);
    rows.each([&](int p) {
      const Op written_t =
          Op(p < shape_.values ? values(fetch_values(p), p) * kept_weight_ : MmaFragment{}).transposed();
      change_rows<false>(state, p, [&](int n, const MmaFragment& h) {
        keep(shape_.place(p, n), h);
        return multiply_add(decays_.whole, h, dots(written_t, k_t[n]));
      });
    });
  }

  DNAMAMBA_INLINE void forward(const auto& state, const Rows& y) const {
    Input x = fetch_values(0), z = fetch_gates(0);
    const Op mixing = mixing_of(matches(q_));
    Operands k_t;
    transpose(k_, k_t);
    shape_.values.each([&](int p) {
      const MmaFragment v = values(x, p), gate = Gate(weighted(z.values(), kMimoZ, p)).value();
      const Op v_t = operand_of(x, v).transposed(), written_t = Op(v * kept_weight_).transposed();
      if (p + 1 < shape_.values) x = fetch_values(p + 1), z = fetch_gates(p + 1);
      MmaFragment recalled{};
      change_rows<false>(state, p, [&](int n, const MmaFragment& h) {
        add_dots(recalled, q_[n], Op(h));
        // The sum is made outside the tensor cores, which round towards zero.
        return multiply_add(decays_.whole, h, dots(written_t, k_t[n]));
      });
      MmaFragment out = recalled * decays_.from_start;
      add_dots(out, mixing, v_t);
      store(sub_chunk_.once(sub_chunk_.channels(y)), p, shape_.sum_ranks(weighted(out * gate, kMimoOut, p)));
    });
  }

  // Updates the state's gradient and makes no other.
  DNAMAMBA_INLINE void update_state_gradient(const auto& d_state, const Entry<S>& /*entry*/, const Rows& d_y) const {
    Operands q_t;
    transpose(q_, q_t);
    shape_.values.each([&](int p) {
      const Gate gate(weighted(fetch_gates(p).values(), kMimoZ, p));
      const MmaFragment d_out = weighted(load(sub_chunk_.channels(d_y), p), kMimoOut, p) * gate.value();
      const Op d_recalled_t = Op(d_out * decays_.from_start).transposed();
      change_rows<true>(d_state, p, [&](int n, const MmaFragment& d_h) {
        return multiply_add(decays_.whole, d_h, dots(d_recalled_t, q_t[n]));
      });
    });
  }

  DNAMAMBA_INLINE void backward(const Scratch& d_state, const Entry<S>& entry, const Gradients& to,
                                PerHeadSums& sums) const {
    // Two loops, since the values of one would not fit in a GPU's registers.
    const Op mixing = mixing_of(matches(q_));
    Sums d;
    backward_outputs(mixing, d_state, entry, to, d);
    Operands q_t;
    transpose(q_, q_t);
    backward_state(mixing.transposed(), q_t, d_state, entry, to, d);
    Operands q;  // as q_, which need not have stayed in registers
    transpose(q_t, q);

    // So far q's gradient is what came through the state, whose rotation is therefore the opposite of q's.
    PerColumn d_state_angles[S::kMostAngles];
    shape_.angles.each([&](int a) {
      const int b = shape_.angles + a;
      d_state_angles[a] = column_sums(on_diagonal(d.state_angle[a] * decays_.whole) -
                                      angle_gradient(q[a].values(), q[b].values(), d.q[a], d.q[b]));
    });
    const float d_whole = total(row_sums(on_diagonal(d.whole)));
    sums.skip += row_sums(on_diagonal(d.mixing));
    const MmaFragment between = decays_.between(), d_weights = d.mixing * matches(q), d_lasting = d_weights * between;
    const PerRow d_kept_weight = d.kept_weight.sums();
    const MambaWeights d_step{
        decays_.backward(d_lasting * as_columns(step_.lasting), d.from_start.sums() * decays_.from_start,
                         d_kept_weight * kept_weight_, d_whole * decays_.whole),
        shape_.sum_ranks(row_sums(only(shape_.same_position(), d_weights))),
        shape_.sum_ranks(multiply_add(d_kept_weight, decays_.to_end, as_rows(column_sums(d_lasting))))};

    const Op d_matches(d.mixing * weights_of(between)), d_matches_t = d_matches.transposed();
    shape_.states.each([&](int n) {
      add_dots(d.q[n], d_matches, k_[n].transposed());
      add_dots(d.k[n], d_matches_t, q_t[n]);
    });
    const PerRow d_delta = store_key_gradients(q, d, d_state_angles, to.d_rows);
    Weights(sub_chunk_).backward(sub_chunk_, d_step, d_delta, to.d_rows.steps, sums);
  }

 private:
  // Gradients that accumulate over a head's values. Of state_angle and whole, only the diagonals count.
  struct Sums {
    Fragments q, k;
    MmaFragment state_angle[S::kMostAngles];
    MmaFragment mixing{}, whole{};
    RowDots from_start, kept_weight;
  };

  template <class Queries, class Keys>
  DNAMAMBA_INLINE MambaRule(const HeadSubChunk<S>& sub_chunk, Queries /*queries*/, Keys /*keys*/)
      : sub_chunk_(sub_chunk), shape_(sub_chunk.shape), decays_(shape_) {
    Input q[S::kMostStates], k[S::kMostStates];
    const Weights weights(sub_chunk);
    if constexpr (Queries::value) fetch_keys(sub_chunk, kQuerySide, q);
    if constexpr (Keys::value) fetch_keys(sub_chunk, kKeySide, k);
    delta_ = weights.step.delta;
    step_ = weights.values();
    decays_.set(step_.log_decay);
    kept_weight_ = step_.lasting * decays_.to_end;
    Turn<MmaFragment> turns[S::kMostAngles];
    shape_.angles.each([&](int a) {
      const Rotation<S> rotation(sub_chunk, delta_, a);
      turns[a] = Rotation<S>::turn_by(rotation.of_rows());
      state_turns_[a] = Rotation<S>::turn_by(rotation.of_state());
    });
    if constexpr (Queries::value) prepare_keys(sub_chunk, kQuerySide, q, turns, q_);
    if constexpr (Keys::value) prepare_keys(sub_chunk, kKeySide, k, turns, k_);
  }

  DNAMAMBA_INLINE void transpose(const Operands& from, Operands& to) const {
    shape_.states.each([&](int n) { to[n] = from[n].transposed(); });
  }

  [[nodiscard]] DNAMAMBA_INLINE MmaFragment matches(const Operands& q) const {
    MmaFragment sum{};
    shape_.states.each([&](int n) { add_dots(sum, q[n], k_[n]); });
    return sum;
  }

  [[nodiscard]] DNAMAMBA_INLINE MmaFragment weights_of(const MmaFragment& between) const {
    return where(shape_.same_position(), step_.own, between * as_columns(step_.lasting));
  }

  [[nodiscard]] DNAMAMBA_INLINE Op mixing_of(const MmaFragment& matched) const {
    return Op(multiply_add(matched, weights_of(decays_.between()), on_diagonal(sub_chunk_.head.skip)));
  }

  // Multiplies by one of MIMO's weights, which it loads once.
  [[nodiscard]] DNAMAMBA_INLINE auto weighing(MimoWeight which, int p) const {
    decltype(mimo_weights(sub_chunk_, which, p)) weights{};
    if (shape_.mimo()) weights = mimo_weights(sub_chunk_, which, p);
    return [weights, mimo = shape_.mimo()](const MmaFragment& x) { return mimo ? x * weights : x; };
  }

  [[nodiscard]] DNAMAMBA_INLINE MmaFragment weighted(const MmaFragment& x, MimoWeight which, int p) const {
    return weighing(which, p)(x);
  }

  [[nodiscard]] DNAMAMBA_INLINE Input fetch_values(int p) const {
    return fetch(sub_chunk_.channels(sub_chunk_.in.rows.v), p);
  }
  [[nodiscard]] DNAMAMBA_INLINE Input fetch_gates(int p) const {
    return fetch(sub_chunk_.channels(sub_chunk_.in.rows.z), p);
  }
  [[nodiscard]] DNAMAMBA_INLINE MmaFragment values(const Input& x, int p) const {
    return weighted(x.values(), kMimoX, p);
  }

  [[nodiscard]] DNAMAMBA_INLINE Op operand_of(const Input& x, const MmaFragment& its_values) const {
    return shape_.mimo() ? Op(its_values) : Op(x);
  }

  DNAMAMBA_INLINE void fetch_entry(const Entry<S>& entry, int p, Operands& h) const {
    shape_.states.each([&](int n) { h[n] = entry.get(shape_.place(p, n)); });
  }

  [[nodiscard]] DNAMAMBA_INLINE int d_out_place(int p) const {
    return shape_.state_fragments() + MimoSums<S>::fragments(shape_) + p;
  }

  // Replaces each fragment x of the state's p-th rows by change(n, x), in the frame of the sub-chunk's last position.
  template <bool Gradient>
  DNAMAMBA_INLINE void change_rows(const auto& state, int p, const auto& change) const {
    shape_.angles.each([&](int a) {
      const int b = shape_.angles + a;
      MmaFragment real = state.get(shape_.place(p, a)), imaginary = state.get(shape_.place(p, b));
      if constexpr (!Gradient) state_turns_[a].backwards(real, imaginary);
      real = change(a, real);
      imaginary = change(b, imaginary);
      if constexpr (Gradient) state_turns_[a].forwards(real, imaginary);
      state.put(shape_.place(p, a), real);
      state.put(shape_.place(p, b), imaginary);
    });
    shape_.states.each([&](int n) {
      if (n >= 2 * shape_.angles) state.put(shape_.place(p, n), change(n, state.get(shape_.place(p, n))));
    });
  }

  // Goes back through the gate: it stores dz, and leaves o's gradient in the scratch.
  DNAMAMBA_INLINE void backward_outputs(const Op& mixing, const Scratch& scratch, const Entry<S>& entry,
                                        const Gradients& to, Sums& d) const {
    const auto fetch_d_y = [&](int p) { return fetch(sub_chunk_.channels(to.d_y), p); };
    Input x = fetch_values(0), next_z = fetch_gates(0), next_d_y = fetch_d_y(0);
    Operands h;
    fetch_entry(entry, 0, h);
    shape_.values.each_in_a_loop([&](int p) {
      const auto by_z = weighing(kMimoZ, p);
      const MmaFragment z = next_z.values(), d_y = next_d_y.values(), d_gated = weighted(d_y, kMimoOut, p);
      const Op v = operand_of(x, values(x, p));
      MmaFragment recalled{};
      shape_.states.each([&](int n) { add_dots(recalled, q_[n], h[n]); });
      if (p + 1 < shape_.values) {
        x = fetch_values(p + 1), next_z = fetch_gates(p + 1), next_d_y = fetch_d_y(p + 1);
        fetch_entry(entry, p + 1, h);
      }
      MmaFragment out = recalled * decays_.from_start;
      add_dots(out, mixing, v.transposed());
      const Gate gate(by_z(z));
      const MmaFragment d_out = d_gated * gate.value(), d_z = d_gated * out * gate.gradient();
      store(sub_chunk_.once(sub_chunk_.channels(to.d_rows.z)), p, shape_.sum_ranks(by_z(d_z)));
      scratch.put(d_out_place(p), d_out);
      d.from_start.add(d_out, recalled);
      add_dots(d.mixing, Op(d_out), v);
      MimoSums<S>::add(shape_, scratch, kMimoZ, p, d_z * z);
      MimoSums<S>::add(shape_, scratch, kMimoOut, p, d_y * out * gate.value());
    });
  }

  DNAMAMBA_INLINE void backward_state(const Op& mixing_t, const Operands& q_t, const Scratch& d_state,
                                      const Entry<S>& entry, const Gradients& to, Sums& d) const {
    Input next_x = fetch_values(0);
    Operands h;
    fetch_entry(entry, 0, h);
    shape_.states.each([&](int n) { d.q[n] = d.k[n] = MmaFragment{}; });
    shape_.angles.each([&](int a) { d.state_angle[a] = MmaFragment{}; });
    shape_.values.each_in_a_loop([&](int p) {
      const Input x = next_x;
      const auto by_x = weighing(kMimoX, p);
      const MmaFragment d_out = d_state.get(d_out_place(p));
      const Op d_out_t = Op(d_out).transposed(), written(by_x(x.values()) * kept_weight_);
      const Op d_recalled(d_out * decays_.from_start), d_recalled_t = d_recalled.transposed();
      if (p + 1 < shape_.values) next_x = fetch_values(p + 1);

      MmaFragment d_written{};
      Op real_t, d_real_t;
      change_rows<true>(d_state, p, [&](int n, const MmaFragment& d_h) {
        const Op d_h_op(d_h), d_h_t = d_h_op.transposed(), h_t = h[n].transposed();
        if (p + 1 < shape_.values) h[n] = entry.get(shape_.place(p + 1, n));
        add_dots(d_written, k_[n], d_h_op);
        add_dots(d.k[n], written, d_h_t);
        add_dots(d.q[n], d_recalled, h_t);
        add_dots(d.whole, h_t, d_h_t);
        if (n < shape_.angles) {
          real_t = h_t, d_real_t = d_h_t.negated();
        } else if (n < 2 * shape_.angles) {
          add_dots(d.state_angle[n - shape_.angles], real_t, d_h_t);
          add_dots(d.state_angle[n - shape_.angles], h_t, d_real_t);
        }
        return multiply_add(decays_.whole, d_h, dots(d_recalled_t, q_t[n]));
      });

      d.kept_weight.add(d_written, by_x(x.values()));
      MmaFragment d_v = d_written * kept_weight_;
      add_dots(d_v, mixing_t, d_out_t);
      store(sub_chunk_.once(sub_chunk_.channels(to.d_rows.v)), p, shape_.sum_ranks(by_x(d_v)));
      MimoSums<S>::add(shape_, d_state, kMimoX, p, d_v * x.values());
    });
  }

  // Undoes the rotation, and returns what that passes to Δ.
  DNAMAMBA_INLINE PerRow store_key_gradients(const Operands& q, Sums& d,
                                             const PerColumn (&d_state_angles)[S::kMostAngles],
                                             const SsdRows& to) const {
    PerRow d_delta{};
    shape_.angles.each([&](int a) {
      const int b = shape_.angles + a;
      // From the rounded q and k, so that what cancels between the two does so exactly.
      const MmaFragment d_angles = angle_gradient(q[a].values(), q[b].values(), d.q[a], d.q[b]) +
                                   angle_gradient(k_[a].values(), k_[b].values(), d.k[a], d.k[b]);
      const Rotation<S> rotation(sub_chunk_, delta_, a);
      store(sub_chunk_.once(sub_chunk_.view(to.turns, sub_chunk_.head.index * shape_.angles * kTile)), a,
            rotation.backward(d_angles, d_state_angles[a], d_delta));
      const Turn<MmaFragment> turn = Rotation<S>::turn_by(rotation.of_rows());
      turn.forwards(d.q[a], d.q[b]);
      turn.forwards(d.k[a], d.k[b]);
    });
    const int width = shape_.states * kTile, column = sub_chunk_.head.index * shape_.rank * width;
    shape_.states.each([&](int n) {
      store(sub_chunk_.view(to.q, column, width), n, d.q[n]);
      store(sub_chunk_.view(to.k, column, width), n, d.k[n]);
    });
    return d_delta;
  }

  const HeadSubChunk<S>& sub_chunk_;
  const S& shape_;
  PerRow delta_;
  MambaWeights step_;
  Decays<S> decays_;
  PerRow kept_weight_;  // of each v·kᵀ in the state after the sub-chunk
  Turn<PerColumn> state_turns_[S::kMostAngles];
  Operands q_, k_;
};

}  // namespace dnamamba::kernels::DNAMAMBA_BACK_END
