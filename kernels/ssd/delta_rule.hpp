// One sub-chunk of the gated delta rule, as GEMMs. With h the state before the sub-chunk and the Decays of
// sub_chunk.hpp, the rows u that it writes depend on each other through a triangular system:
//
//   A·u = β ∘ (v − from_start ∘ (k·hᵀ)),    A = 1 + β ∘ between ∘ (k·kᵀ),    M = (q·kᵀ) ∘ (between + 1)
//   o = M·u + from_start ∘ (q·hᵀ),    y = rms(o)·silu(z),    h' = whole·h + (to_end ∘ u)ᵀ·k
//
// The backward pass finds do from dy, through the gate and the norm. Then, for the scaled q and k:
//
//   r = A⁻ᵀ·(Mᵀ·do + to_end ∘ (k·dh'ᵀ))      dv = β ∘ r
//   dS = (do·uᵀ) ∘ (between + 1)             dG = −(dv·uᵀ) ∘ between
//   dq = dS·k + (from_start ∘ do)·h          dk = dSᵀ·q + (dG + dGᵀ)·k − (from_start ∘ dv)·h + (to_end ∘ u)·dh'
//   dh = whole·dh' + (from_start ∘ do)ᵀ·q − (from_start ∘ dv)ᵀ·k
#pragma once

#include "kernels/ssd/sub_chunk.hpp"

namespace dnamamba::kernels::DNAMAMBA_BACK_END {

// (1 + lower)⁻¹, joining inverted diagonal blocks two by two. A power series would take fewer GEMMs, but its
// terms grow to a million where keys repeat, as they do along a run of one base.
template <class Op>
DNAMAMBA_INLINE Op invert_unit_triangle(const MmaFragment& lower) {
  const auto apart = row_index() ^ column_index();
  MmaFragment inverted = identity() - only(apart < 2, lower);
  DNAMAMBA_UNROLLED
  for (int size = 2; size < kTile; size *= 2) {
    const Op blocks(inverted), corners(only((size <= apart) & (apart < 2 * size), lower));
    inverted = inverted - dots(blocks, Op(dots(blocks.transposed(), corners)));
  }
  return Op(inverted);
}

template <class S>
class DeltaRule {
  using Op = typename S::Op;
  using Gate = typename S::Gate;
  using Fragments = MmaFragment[S::kMostStates];
  using Operands = Op[S::kMostStates];

 public:
  // The scratch also holds the outputs, until their norm is known.
  static constexpr int kForwardRows = 1;
  static int backward_fragments(const S& /*shape*/) { return 0; }

  // A segment multiplies the state by a matrix, which is what it makes of the identity.
  static DNAMAMBA_INLINE MmaFragment probe(const S& /*shape*/, int p, int n) {
    return identity() * (p == n ? 1.F : 0.F);
  }

  static DNAMAMBA_INLINE void carry(const S& shape, const Scratch& probed, bool gradient, Fragments& state) {
    Operands before;
    shape.states.each([&](int n) { before[n] = Op(state[n]); });
    shape.states.each([&](int m) {
      state[m] = MmaFragment{};
      shape.states.each([&](int n) {
        const Op factor(probed.get(gradient ? shape.place(m, n) : shape.place(n, m)));
        add_dots(state[m], before[n], gradient ? factor : factor.transposed());
      });
    });
  }

  // Without Queries it can only run update_state.
  template <bool Queries, bool /*Keys*/>
  static DNAMAMBA_INLINE DeltaRule of(const HeadSubChunk<S>& sub_chunk) {
    return DeltaRule(sub_chunk, std::bool_constant<Queries>());
  }

  // Updates the state and makes no output. The probe's rows, after the head's own, get v = 0. `keep` is called with
  // each fragment of the incoming state.
  template <int RowFragments>
  DNAMAMBA_INLINE void update_state(const auto& state, Count<RowFragments> rows, const auto& keep) const {
    rows.each([&](int p) {
      const MmaFragment v = p < shape_.values ? values(p) : MmaFragment{};
      Operands h;
      shape_.states.each([&](int n) {
        const MmaFragment fragment = state.get(shape_.place(p, n));
        keep(shape_.place(p, n), fragment);
        h[n] = Op(fragment);
      });
      write(state, p, solve(v - recall(k_, h) * decays_.from_start));
    });
  }

  DNAMAMBA_INLINE void forward(const auto& state, const Rows& y) const {
    const Op mixing(matches(q_) * (decays_.between() + identity()));
    MmaFragment squares{};
    shape_.values.each([&](int p) {
      const MmaFragment v = values(p);
      Operands h;
      shape_.states.each([&](int n) { h[n] = Op(state.get(shape_.place(p, n))); });
      const Pass pass = run(v, h, mixing);
      write(state, p, pass.u);
      state.put(shape_.state_fragments() + p, pass.out);
      squares = multiply_add(pass.out, pass.out, squares);
    });
    const PerRow scale = norm_scale(squares);
    shape_.values.each([&](int p) {
      store(sub_chunk_.channels(y), p, state.get(shape_.state_fragments() + p) * scale * gate(p).value());
    });
  }

  // Updates the state's gradient and makes no other.
  DNAMAMBA_INLINE void update_state_gradient(const Scratch& d_state, const Entry<S>& entry, const Rows& d_y) const {
    Sums unused;
    backward_values<false>(d_state, entry, {d_y, {}}, unused);
  }

  DNAMAMBA_INLINE void backward(const Scratch& d_state, const Entry<S>& entry, const Gradients& to,
                                PerHeadSums& sums) const {
    Sums d;
    shape_.states.each([&](int n) { d.q[n] = d.k[n] = MmaFragment{}; });
    backward_values<true>(d_state, entry, to, d);

    const MmaFragment between = decays_.between(), overlaps = matches(k_);
    const MmaFragment d_system = d.negated_system * between * -1.F;
    const Op d_matches(d.mixing * (between + identity())), d_matches_t = d_matches.transposed();
    const Op d_overlaps(d_system * beta_), d_overlaps_t = d_overlaps.transposed();
    shape_.states.each([&](int n) {
      const Op k_t = k_[n].transposed();
      add_dots(d.q[n], d_matches, k_t);
      add_dots(d.k[n], d_overlaps, k_t);
      add_dots(d.k[n], d_overlaps_t, k_t);
      add_dots(d.k[n], d_matches_t, q_[n].transposed());
    });
    store_key_gradient(q_, q_scale_, query_length(), d.q, to.d_rows.q);
    store_key_gradient(k_, k_scale_, 1, d.k, to.d_rows.k);

    const PerRow d_beta = d.beta.sums() + row_sums(d_system * overlaps);
    store_column(sub_chunk_.steps(to.d_rows.steps, kMix),
                 d_beta * beta_ * (1.F - beta_ * (1 / sub_chunk_.in.sizes.most_beta)));
    const PerRow d_log = decays_.backward(d.mixing * matches(q_) * between + d_system * overlaps * beta_,
                                          d.from_start.sums() * decays_.from_start, d.to_end.sums() * decays_.to_end,
                                          total(d.whole.sums()) * decays_.whole);
    sums.decay_log += d_log * step_.delta * -rate_;
    step_.backward(sub_chunk_, kDt, d_log * -rate_, to.d_rows.steps, sums);
  }

 private:
  // Gradients that accumulate over a head's values.
  struct Sums {
    Fragments q, k;
    MmaFragment mixing{}, negated_system{};
    RowDots from_start, to_end, beta, whole;
  };

  // The forward pass over one fragment of values, before the norm.
  struct Pass {
    MmaFragment by_query, by_key, error, u, out;
  };

  template <class Queries>
  DNAMAMBA_INLINE DeltaRule(const HeadSubChunk<S>& sub_chunk, Queries /*queries*/)
      : sub_chunk_(sub_chunk),
        shape_(sub_chunk.shape),
        step_(sub_chunk, kDt),
        rate_(sub_chunk.head.rate),
        beta_(only(sub_chunk.present(), sigmoid(load_column(sub_chunk.steps(sub_chunk.in.rows.steps, kMix))) *
                                            sub_chunk.in.sizes.most_beta)),
        decays_(shape_) {
    decays_.set(step_.delta * -rate_);
    if constexpr (Queries::value) q_scale_ = load_with_length(sub_chunk.in.rows.q, query_length(), q_);
    k_scale_ = load_with_length(sub_chunk.in.rows.k, 1, k_);
    solver_ = invert_unit_triangle<Op>(matches(k_) * decays_.between() * beta_);
  }

  [[nodiscard]] DNAMAMBA_INLINE float query_length() const {
    return 1 / sqrtf(static_cast<float>(sub_chunk_.in.sizes.unpadded_states));
  }

  // Returns the factor that gave each row that length.
  DNAMAMBA_INLINE PerRow load_with_length(const Rows& rows, float length, Operands& ready) const {
    Fragments x;
    MmaFragment squares{};
    shape_.states.each([&](int n) { x[n] = load(sub_chunk_.keys(rows), n); });
    shape_.states.each([&](int n) { squares = multiply_add(x[n], x[n], squares); });
    const PerRow scale = inverse_root(row_sums(squares) + float{kLengthEpsilon}) * length;
    shape_.states.each([&](int n) { ready[n] = Op(x[n] * scale); });
    return scale;
  }

  DNAMAMBA_INLINE void store_key_gradient(const Operands& scaled, const PerRow& scale, float length,
                                          const Fragments& d_scaled, const Rows& to) const {
    MmaFragment products{};
    shape_.states.each([&](int n) { products = multiply_add(scaled[n].values(), d_scaled[n], products); });
    const PerRow along = row_sums(products) * (1 / (length * length));
    shape_.states.each(
        [&](int n) { store(sub_chunk_.keys(to), n, (d_scaled[n] - scaled[n].values() * along) * scale); });
  }

  [[nodiscard]] DNAMAMBA_INLINE MmaFragment recall(const Operands& by, const Operands& from) const {
    MmaFragment sum{};
    shape_.states.each([&](int n) { add_dots(sum, by[n], from[n]); });
    return sum;
  }

  [[nodiscard]] DNAMAMBA_INLINE MmaFragment matches(const Operands& by) const { return recall(by, k_); }
  [[nodiscard]] DNAMAMBA_INLINE MmaFragment values(int p) const {
    return load(sub_chunk_.channels(sub_chunk_.in.rows.v), p);
  }
  [[nodiscard]] DNAMAMBA_INLINE Gate gate(int p) const {
    return Gate(load(sub_chunk_.channels(sub_chunk_.in.rows.z), p));
  }

  [[nodiscard]] DNAMAMBA_INLINE MmaFragment solve(const MmaFragment& error) const {
    return dots(solver_, Op(error * beta_).transposed());
  }

  [[nodiscard]] DNAMAMBA_INLINE Pass run(const MmaFragment& v, const Operands& h, const Op& mixing) const {
    Pass pass;
    pass.by_query = recall(q_, h);
    pass.by_key = recall(k_, h);
    pass.error = v - pass.by_key * decays_.from_start;
    pass.u = solve(pass.error);
    pass.out = pass.by_query * decays_.from_start;
    add_dots(pass.out, mixing, Op(pass.u).transposed());
    return pass;
  }

  DNAMAMBA_INLINE void write(const auto& state, int p, const MmaFragment& u) const {
    const Op written_t = Op(u * decays_.to_end).transposed();
    shape_.states.each([&](int n) {
      const int place = shape_.place(p, n);
      state.put(place, multiply_add(decays_.whole, state.get(place), dots(written_t, k_[n].transposed())));
    });
  }

  [[nodiscard]] DNAMAMBA_INLINE PerRow mean(const MmaFragment& terms) const {
    return row_sums(terms) * (1 / static_cast<float>(sub_chunk_.in.sizes.unpadded_head_size));
  }

  [[nodiscard]] DNAMAMBA_INLINE PerRow norm_scale(const MmaFragment& squares) const {
    return inverse_root(mean(squares) + float{kNormEpsilon});
  }

  // Goes over the values twice, since the norm's gradient needs sums over them all.
  template <bool AllGradients>
  DNAMAMBA_INLINE void backward_values(const Scratch& d_state, const Entry<S>& entry, const Gradients& to,
                                       Sums& d) const {
    const Op mixing(matches(q_) * (decays_.between() + identity()));
    Operands h;
    const auto rerun = [&](int p) {
      shape_.states.each([&](int n) { h[n] = entry.get(shape_.place(p, n)); });
      return run(values(p), h, mixing);
    };
    MmaFragment squares{}, products{};
    shape_.values.each_in_a_loop([&](int p) {
      const MmaFragment d_normed = load(sub_chunk_.channels(to.d_y), p) * gate(p).value(), out = rerun(p).out;
      squares = multiply_add(out, out, squares);
      products = multiply_add(out, d_normed, products);
    });
    const PerRow scale = norm_scale(squares), along = mean(products) * scale * scale;

    const Op mixing_t = mixing.transposed(), solver_t = solver_.transposed();
    shape_.values.each_in_a_loop([&](int p) {
      const MmaFragment d_y = load(sub_chunk_.channels(to.d_y), p);
      const Gate z = gate(p);
      const Pass pass = rerun(p);
      const MmaFragment d_out = (d_y * z.value() - pass.out * along) * scale;
      const Op d_out_op(d_out);
      Operands d_h;
      shape_.states.each([&](int n) { d_h[n] = Op(d_state.get(shape_.place(p, n))); });
      const MmaFragment d_written = recall(k_, d_h);
      MmaFragment d_u = d_written * decays_.to_end;
      add_dots(d_u, mixing_t, d_out_op.transposed());
      const MmaFragment d_right = dots(solver_t, Op(d_u).transposed()), d_v = d_right * beta_;
      const Op d_by_query(d_out * decays_.from_start), d_by_key(d_v * (decays_.from_start * -1.F));

      if constexpr (AllGradients) {
        store(sub_chunk_.channels(to.d_rows.z), p, d_y * pass.out * scale * z.gradient());
        store(sub_chunk_.channels(to.d_rows.v), p, d_v);
        const Op u(pass.u), written(pass.u * decays_.to_end);
        add_dots(d.mixing, d_out_op, u);
        add_dots(d.negated_system, Op(d_right), u);
        d.beta.add(d_right, pass.error);
        d.from_start.add(d_out, pass.by_query);
        d.from_start.add(d_v * -1.F, pass.by_key);
        d.to_end.add(d_written, pass.u);
        shape_.states.each([&](int n) {
          const Op h_t = h[n].transposed();
          add_dots(d.q[n], d_by_query, h_t);
          add_dots(d.k[n], d_by_key, h_t);
          add_dots(d.k[n], written, d_h[n].transposed());
          d.whole.add(d_state.get(shape_.place(p, n)), h[n].values());
        });
      }
      const Op d_by_query_t = d_by_query.transposed(), d_by_key_t = d_by_key.transposed();
      shape_.states.each([&](int n) {
        MmaFragment change = dots(d_by_query_t, q_[n].transposed());
        add_dots(change, d_by_key_t, k_[n].transposed());
        d_state.put(shape_.place(p, n), multiply_add(decays_.whole, d_state.get(shape_.place(p, n)), change));
      });
    });
  }

  const HeadSubChunk<S>& sub_chunk_;
  const S& shape_;
  StepSize<S> step_;
  float rate_;
  PerRow beta_;
  Decays<S> decays_;
  PerRow q_scale_, k_scale_;
  Operands q_, k_;
  Op solver_;
};

}  // namespace dnamamba::kernels::DNAMAMBA_BACK_END
