// Mamba-3's complex state. A chunk works in the frame of its last position: the incoming state, and each q and k,
// turn back by the angles that come after them. Angles are in half turns.
#pragma once

#include <numbers>

#include "kernels/ssd/sub_chunk.hpp"

namespace dnamamba::kernels::DNAMAMBA_BACK_END {

template <class Angles>
struct Turn {
  Angles cos, sin;

  DNAMAMBA_INLINE void forwards(Square& p, Square& q) const { turn(p, q, 1); }
  DNAMAMBA_INLINE void backwards(Square& p, Square& q) const { turn(p, q, -1); }

 private:
  DNAMAMBA_INLINE void turn(Square& p, Square& q, float sign) const {
    const Square turned =
        map([&](float x, float y, float c, float s) { return x * c - y * (sign * s); }, p, q, cos, sin);
    q = map([&](float x, float y, float c, float s) { return x * (sign * s) + y * c; }, p, q, cos, sin);
    p = turned;
  }
};

// The gradient of the angle by which (p, q) was turned forwards, in radians.
DNAMAMBA_INLINE Square angle_gradient(const Square& p, const Square& q, const Square& d_p, const Square& d_q) {
  return p * d_q - q * d_p;
}

// One square of a chunk's angles.
template <class S>
struct Rotation {
  // Sums of angles need more digits than bf16 has.
  using Precise = Operand<S::kTerms == 1 ? 2 : kExact>;

  const S& shape;
  PerRow delta;
  Square speed;  // tanh(θ)

  DNAMAMBA_INLINE Rotation(const Chunk<S>& chunk, const PerRow& step_size, int square)
      : shape(chunk.shape),
        delta(step_size),
        speed(tanh_of<S::kTerms>(load(chunk.view(chunk.in.rows.turns, 0), square))) {}

  [[nodiscard]] DNAMAMBA_INLINE Square of_rows() const {
    const Operand<1> after(only(shape.later() & (column_index() < shape.positions()), 1.F));
    return dots(after, Precise(speed * delta).transposed());
  }

  [[nodiscard]] DNAMAMBA_INLINE PerColumn of_state() const {
    return column_sums(only(row_index() < shape.positions(), speed * delta));
  }

  // From the angle_gradients of the rows and of the state to θ's. Adds to Δ's.
  [[nodiscard]] DNAMAMBA_INLINE Square backward(const Square& d_rows, const PerColumn& d_state, PerRow& d_delta) const {
    const Operand<1> before(only(shape.earlier(), 1.F));
    const Square d_angle = (dots(before, Precise(d_rows).transposed()) + d_state) * -std::numbers::pi_v<float>;
    d_delta += row_sums(d_angle * speed);
    return d_angle * delta * (1.F - speed * speed);
  }

  template <class Angles>
  static DNAMAMBA_INLINE Turn<Angles> turn_by(const Angles& half_turns) {
    Turn<Angles> turn;
    cos_and_sin<S::kTerms>(half_turns, turn.cos, turn.sin);
    return turn;
  }
};

}  // namespace dnamamba::kernels::DNAMAMBA_BACK_END
