// One chunk of Mamba-2, Mamba-3 or its MIMO form, as matrix products. With h the state before the chunk:
//
//   y = ((q·kᵀ) ∘ weights + D)·v + from_start ∘ (q·hᵀ),    h ← whole·h + (to_end ∘ lasting ∘ v)ᵀ·k
//
// The state stays on the shelf, and passes through registers 16 values at a time.
#pragma once

#include "kernels/chunked/rotation.hpp"
#include "kernels/chunked/ssd_weights.hpp"

namespace dnamamba::kernels::DNAMAMBA_BACK_END {

enum Side : uint8_t { kQuerySide, kKeySide };

// Loads q or k and returns the scale that gives it a root mean square of 1.
template <class S>
DNAMAMBA_INLINE PerRow load_keys(const Chunk<S>& chunk, Side side, Square (&x)[S::kMostStates]) {
  const auto from = chunk.keys(side == kQuerySide ? chunk.in.rows.q : chunk.in.rows.k);
  chunk.shape.states.each([&](int n) { x[n] = load(from, n); });
  if constexpr (S::kRule != Rule::mamba3) return {};
  Square squares{};
  chunk.shape.states.each([&](int n) { squares = multiply_add(x[n], x[n], squares); });
  return inverse_root(row_sums(squares) * (1.F / static_cast<float>(chunk.in.sizes.unpadded_states)) +
                      float{kNormEpsilon});
}

// Array 0 is the norm's weight, and array 1 + h the bias of head h.
DNAMAMBA_INLINE int key_parameter_offset(const HeadSizes& sizes, Side side, int array) {
  return (side * (1 + sizes.heads) + array) * sizes.rank * sizes.states;
}

template <class S>
class Ssd {
  using Op = typename S::Op;
  using Weights = std::conditional_t<S::kRule == Rule::mamba3, Mamba3Weights<S>, Mamba2Weights<S>>;
  using Squares = Square[S::kMostStates];
  using Operands = Op[S::kMostStates];

 public:
  // Beside the state: the sums that become the MIMO weights' gradients.
  static int forward_squares(const S& /*shape*/) { return 0; }
  static int backward_squares(const S& shape) { return shape.has_mimo_weights ? kMimoWeights * shape.values.value : 0; }

  // A segment scales and turns each state on its own, so a row of ones, as complex numbers, records that.
  static DNAMAMBA_INLINE Square probe(const S& shape, int /*p*/, int n) {
    return Square{} + (n >= shape.angles && n < 2 * shape.angles ? 0.F : 1.F);
  }

  static DNAMAMBA_INLINE void carry(const S& shape, const Shelf& probed, bool gradient, Squares& state) {
    shape.angles.each([&](int a) {
      const Turn<Square> turn{probed.get(a), probed.get(shape.angles + a) * (gradient ? -1.F : 1.F)};
      turn.forwards(state[a], state[shape.angles + a]);
    });
    shape.states.each([&](int n) {
      if (n >= 2 * shape.angles) state[n] = state[n] * probed.get(n);
    });
  }

  // Without Queries it can only advance, and without Keys only retreat.
  template <bool Queries, bool Keys>
  static DNAMAMBA_INLINE Ssd of(const Chunk<S>& chunk) {
    return Ssd(chunk, std::bool_constant<Queries>(), std::bool_constant<Keys>());
  }

  // The state alone. Its rows after the head's own see no values.
  DNAMAMBA_INLINE void advance(const Shelf& state, int row_squares, const Entry<S>& entry) const {
    Operands k_t;
    transpose(k_, k_t);
    Count<kAnyCount>{row_squares}.each([&](int p) {
      const Op written(p < shape_.values ? values(p) * kept_weight_ : Square{});
      const Op written_t = written.transposed();
      turn_state(state, p);
      shape_.states.each([&](int n) {
        const Square h = state.get(shape_.place(p, n));
        entry.put(shape_.place(p, n), Op(h));
        state.put(shape_.place(p, n), multiply_add(decays_.whole, h, dots(written_t, k_t[n])));
      });
    });
  }

  DNAMAMBA_INLINE void forward(const Shelf& state, const Rows& y) const {
    const Op mixing = mixing_of(matches());
    Operands k_t;
    transpose(k_, k_t);
    shape_.values.each([&](int p) {
      const Square v = values(p), z = weighted(load(chunk_.channels(chunk_.in.rows.z), p), kMimoZ, p);
      const Op written_t = Op(v * kept_weight_).transposed();
      turn_state(state, p);
      Square recalled{};
      shape_.states.each([&](int n) {
        const Square h = state.get(shape_.place(p, n));
        add_dots(recalled, q_[n], Op(h));
        // Added outside the tensor cores, which round towards zero.
        state.put(shape_.place(p, n), multiply_add(decays_.whole, h, dots(written_t, k_t[n])));
      });
      Square out = recalled * decays_.from_start;
      add_dots(out, mixing, Op(v).transposed());
      store(chunk_.once(chunk_.channels(y)), p, shape_.sum_ranks(weighted(out * Silu(z).value(), kMimoOut, p)));
    });
  }

  // The state's gradient alone.
  DNAMAMBA_INLINE void retreat(const Shelf& d_state, const Entry<S>& /*entry*/, const Rows& d_y) const {
    Operands q_t;
    transpose(q_, q_t);
    shape_.values.each([&](int p) {
      const Silu gate(weighted(load(chunk_.channels(chunk_.in.rows.z), p), kMimoZ, p));
      const Square d_out = weighted(load(chunk_.channels(d_y), p), kMimoOut, p) * gate.value();
      const Op d_recalled_t = Op(d_out * decays_.from_start).transposed();
      shape_.states.each([&](int n) {
        const int place = shape_.place(p, n);
        d_state.put(place, multiply_add(decays_.whole, d_state.get(place), dots(d_recalled_t, q_t[n])));
      });
      shape_.angles.each([&](int a) { turn_pair(d_state, p, a, /*forwards=*/true); });
    });
  }

  DNAMAMBA_INLINE void backward(const Shelf& d_state, const Entry<S>& entry, const Gradients& to,
                                PerHeadSums& sums) const {
    const Op mixing = mixing_of(matches()), mixing_t = mixing.transposed();
    Operands q_t;
    transpose(q_, q_t);
    Sums d;
    shape_.states.each([&](int n) { d.q[n] = d.k[n] = Square{}; });
    shape_.angles.each([&](int a) { d.state_angle[a] = Square{}; });
    shape_.values.each([&](int p) { backward_values(p, mixing, mixing_t, q_t, d_state, entry, to, d); });

    const Square between = decays_.between(), d_weights = d.mixing * matches();
    const Op d_matches(d.mixing * weights_of(between)), d_matches_t = d_matches.transposed();
    shape_.states.each([&](int n) {
      add_dots(d.q[n], d_matches, k_[n].transposed());
      add_dots(d.k[n], d_matches_t, q_t[n]);
    });
    const PerRow d_delta = store_key_gradients(d, to.d_rows);

    const Square d_lasting = d_weights * between;
    const SsdWeights d_step{
        decays_.backward(d_lasting * as_columns(step_.lasting), d.from_start * decays_.from_start,
                         d.kept_weight * kept_weight_, total(row_sums(d.whole)) * decays_.whole),
        shape_.sum_ranks(as_rows(column_sums(only(shape_.same_position(), d_weights)))),
        shape_.sum_ranks(multiply_add(d.kept_weight, decays_.to_end, as_rows(column_sums(d_lasting))))};
    sums.skip += row_sums(d.mixing * identity());
    Weights(chunk_).backward(chunk_, d_step, d_delta, to.d_rows.steps, sums);
  }

 private:
  // Gradients that gather over a head's values.
  struct Sums {
    Squares q, k;
    Square state_angle[S::kMostAngles];
    Square mixing{}, whole{};
    PerRow from_start{}, kept_weight{};
  };

  template <class Queries, class Keys>
  DNAMAMBA_INLINE Ssd(const Chunk<S>& chunk, Queries /*queries*/, Keys /*keys*/) : Ssd(chunk, Weights(chunk)) {
    Turn<Square> turns[S::kMostAngles];
    shape_.angles.each([&](int a) {
      const Rotation<S> rotation(chunk, delta_, a);
      turns[a] = rotation.of_rows();
      state_turns_[a] = rotation.of_state();
    });
    if constexpr (Queries::value) prepare(kQuerySide, turns, q_);
    if constexpr (Keys::value) prepare(kKeySide, turns, k_);
  }

  DNAMAMBA_INLINE Ssd(const Chunk<S>& chunk, const Weights& weights)
      : chunk_(chunk),
        shape_(chunk.shape),
        delta_(weights.step.delta),
        step_(weights.values()),
        decays_(shape_, step_.log_decay),
        kept_weight_(step_.lasting * decays_.to_end) {}

  DNAMAMBA_INLINE void prepare(Side side, const Turn<Square> (&turns)[S::kMostAngles], Operands& ready) const {
    Squares x;
    const PerRow scale = load_keys(chunk_, side, x);
    if constexpr (S::kRule == Rule::mamba3) {
      const auto array = [&](int index) {
        return shape_.per_rank(chunk_.in.parameters.keys + key_parameter_offset(chunk_.in.sizes, side, index),
                               index == 0 ? 0 : shape_.states * kTile);
      };
      shape_.states.each(
          [&](int n) { x[n] = multiply_add(x[n] * scale, load(array(0), n), load(array(1 + chunk_.head), n)); });
    }
    shape_.angles.each([&](int a) { turns[a].backwards(x[a], x[shape_.angles + a]); });
    shape_.states.each([&](int n) { ready[n] = Op(x[n]); });
  }

  DNAMAMBA_INLINE void transpose(const Operands& from, Operands& to) const {
    shape_.states.each([&](int n) { to[n] = from[n].transposed(); });
  }

  [[nodiscard]] DNAMAMBA_INLINE Square matches() const {
    Square sum{};
    shape_.states.each([&](int n) { add_dots(sum, q_[n], k_[n]); });
    return sum;
  }

  [[nodiscard]] DNAMAMBA_INLINE Square weights_of(const Square& between) const {
    return where(shape_.same_position(), step_.own, between * as_columns(step_.lasting));
  }

  [[nodiscard]] DNAMAMBA_INLINE Op mixing_of(const Square& matched) const {
    return Op(multiply_add(matched, weights_of(decays_.between()), identity() * chunk_.parameter(kSkip)));
  }

  [[nodiscard]] DNAMAMBA_INLINE Square weighted(const Square& x, MimoWeight which, int p) const {
    if (!shape_.mimo()) return x;
    const HeadSizes& sizes = chunk_.in.sizes;
    const int offset = (which * sizes.heads + chunk_.head) * shape_.rank * sizes.head_size;
    return x * load(shape_.per_rank(chunk_.in.parameters.mimo + offset, sizes.head_size), p);
  }

  [[nodiscard]] DNAMAMBA_INLINE Square values(int p) const {
    return weighted(load(chunk_.channels(chunk_.in.rows.v), p), kMimoX, p);
  }

  DNAMAMBA_INLINE void turn_pair(const Shelf& state, int p, int a, bool forwards) const {
    const int first = shape_.place(p, a), second = first + shape_.angles;
    Square real = state.get(first), imaginary = state.get(second);
    if (forwards) {
      state_turns_[a].forwards(real, imaginary);
    } else {
      state_turns_[a].backwards(real, imaginary);
    }
    state.put(first, real);
    state.put(second, imaginary);
  }

  DNAMAMBA_INLINE void turn_state(const Shelf& state, int p) const {
    shape_.angles.each([&](int a) { turn_pair(state, p, a, /*forwards=*/false); });
  }

  DNAMAMBA_INLINE void backward_values(int p, const Op& mixing, const Op& mixing_t, const Operands& q_t,
                                       const Shelf& d_state, const Entry<S>& entry, const Gradients& to,
                                       Sums& d) const {
    Operands h;
    shape_.states.each([&](int n) { h[n] = entry.get(shape_.place(p, n)); });
    const Square x = load(chunk_.channels(chunk_.in.rows.v), p), z = load(chunk_.channels(chunk_.in.rows.z), p);
    const Square d_y = load(chunk_.channels(to.d_y), p);
    const auto add_to_mimo_sum = [&](MimoWeight which, const Square& term) {
      const int place = shape_.state_squares() + which * shape_.values + p;
      if (shape_.mimo()) d_state.put(place, d_state.get(place) + term);
    };

    const Square v = weighted(x, kMimoX, p), d_gated = weighted(d_y, kMimoOut, p);
    const Op v_op(v);
    Square recalled{};
    shape_.states.each([&](int n) { add_dots(recalled, q_[n], h[n]); });
    Square out = recalled * decays_.from_start;
    add_dots(out, mixing, v_op.transposed());
    const Silu gate(weighted(z, kMimoZ, p));
    const Square d_out = d_gated * gate.value(), d_z = d_gated * out * gate.slope();
    store(chunk_.once(chunk_.channels(to.d_rows.z)), p, shape_.sum_ranks(weighted(d_z, kMimoZ, p)));
    add_to_mimo_sum(kMimoZ, d_z * z);
    add_to_mimo_sum(kMimoOut, d_y * out * gate.value());
    d.from_start += row_sums(d_out * recalled);

    const Op d_out_op(d_out), written(v * kept_weight_);
    const Op d_recalled(d_out * decays_.from_start), d_recalled_t = d_recalled.transposed();
    add_dots(d.mixing, d_out_op, v_op);
    Square d_written{};
    shape_.states.each([&](int n) {
      const Square d_h = d_state.get(shape_.place(p, n));
      const Op d_h_op(d_h);
      add_dots(d.k[n], written, d_h_op.transposed());
      add_dots(d_written, k_[n], d_h_op);
      add_dots(d.q[n], d_recalled, h[n].transposed());
      d.whole = multiply_add(d_h, h[n].values(), d.whole);
      d_state.put(shape_.place(p, n), multiply_add(decays_.whole, d_h, dots(d_recalled_t, q_t[n])));
    });
    shape_.angles.each([&](int a) {
      const int second = shape_.angles + a;
      d.state_angle[a] += angle_gradient(h[a].values(), h[second].values(), d_state.get(shape_.place(p, a)),
                                         d_state.get(shape_.place(p, second)));
      turn_pair(d_state, p, a, /*forwards=*/true);
    });

    d.kept_weight += row_sums(d_written * v);
    Square d_v = d_written * kept_weight_;
    add_dots(d_v, mixing_t, d_out_op.transposed());
    store(chunk_.once(chunk_.channels(to.d_rows.v)), p, shape_.sum_ranks(weighted(d_v, kMimoX, p)));
    add_to_mimo_sum(kMimoX, d_v * x);
  }

  // Undoes the rotation, and returns what that passes to Δ.
  DNAMAMBA_INLINE PerRow store_key_gradients(Sums& d, const HeadRows& to) const {
    PerRow d_delta{};
    shape_.angles.each([&](int a) {
      const int b = shape_.angles + a;
      // From the rounded q and k, so that what cancels between the two does so exactly.
      const Square d_angles = angle_gradient(q_[a].values(), q_[b].values(), d.q[a], d.q[b]) +
                              angle_gradient(k_[a].values(), k_[b].values(), d.k[a], d.k[b]);
      const Rotation<S> rotation(chunk_, delta_, a);
      store(chunk_.once(chunk_.view(to.turns, chunk_.head * shape_.angles * kTile)), a,
            rotation.backward(d_angles, column_sums(d.state_angle[a]), d_delta));
      const Turn<Square> turn = rotation.of_rows();
      turn.forwards(d.q[a], d.q[b]);
      turn.forwards(d.k[a], d.k[b]);
    });
    const int width = shape_.states * kTile, column = chunk_.head * shape_.rank * width;
    shape_.states.each([&](int n) {
      store(chunk_.view(to.q, column, width), n, d.q[n]);
      store(chunk_.view(to.k, column, width), n, d.k[n]);
    });
    return d_delta;
  }

  const Chunk<S>& chunk_;
  const S& shape_;
  PerRow delta_;
  SsdWeights step_;
  Decays<S> decays_;
  PerRow kept_weight_;  // of each v·kᵀ in the state after the chunk
  Turn<PerColumn> state_turns_[S::kMostAngles];
  Operands q_, k_;
};

}  // namespace dnamamba::kernels::DNAMAMBA_BACK_END
