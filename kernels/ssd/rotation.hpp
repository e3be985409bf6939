// Mamba-3's complex state. A sub-chunk works in the frame of its last position: the incoming state, and each q and k,
// rotate back by the angles that come after them. Angles are in half turns, that is in units of π.
#pragma once

#include <numbers>

#include "kernels/ssd/sub_chunk.hpp"

namespace dnamamba::kernels::DNAMAMBA_BACK_END {

template <class Angles>
struct Turn {
  Angles cos, sin;

  DNAMAMBA_INLINE void forwards(MmaFragment& p, MmaFragment& q) const { turn(p, q, 1); }
  DNAMAMBA_INLINE void backwards(MmaFragment& p, MmaFragment& q) const { turn(p, q, -1); }

 private:
  DNAMAMBA_INLINE void turn(MmaFragment& p, MmaFragment& q, float sign) const {
    const MmaFragment turned =
        map([&](float x, float y, float c, float s) { return x * c - y * (sign * s); }, p, q, cos, sin);
    q = map([&](float x, float y, float c, float s) { return x * (sign * s) + y * c; }, p, q, cos, sin);
    p = turned;
  }
};

// The gradient of the angle by which (p, q) was rotated forwards, in radians.
DNAMAMBA_INLINE MmaFragment angle_gradient(const MmaFragment& p, const MmaFragment& q, const MmaFragment& d_p,
                                           const MmaFragment& d_q) {
  return p * d_q - q * d_p;
}

// One fragment of a sub-chunk's angles.
template <class S>
struct Rotation {
  // Sums of angles need more digits than bf16 has.
  using Precise = Operand<S::kTerms == 1 ? 2 : kExact>;

  const S& shape;
  PerRow delta;
  MmaFragment speed;  // tanh(θ)

  DNAMAMBA_INLINE Rotation(const HeadSubChunk<S>& sub_chunk, const PerRow& step_size, int fragment)
      : shape(sub_chunk.shape),
        delta(step_size),
        speed(tanh_of<S::kTerms>(load(sub_chunk.view(sub_chunk.in.rows.turns, 0), fragment))) {}

  [[nodiscard]] DNAMAMBA_INLINE MmaFragment of_rows() const {
    const Operand<1> after(only(shape.later() & (column_index() < shape.positions()), 1.F));
    return dots(after, Precise(speed * delta).transposed());
  }

  [[nodiscard]] DNAMAMBA_INLINE PerColumn of_state() const {
    return column_sums(only(row_index() < shape.positions(), speed * delta));
  }

  // Returns θ's gradient from the angle_gradients of the rows and of the state, and adds to Δ's.
  [[nodiscard]] DNAMAMBA_INLINE MmaFragment backward(const MmaFragment& d_rows, const PerColumn& d_state,
                                                     PerRow& d_delta) const {
    const Operand<1> before(only(shape.earlier(), 1.F));
    const MmaFragment d_angle = (dots(before, Precise(d_rows).transposed()) + d_state) * -std::numbers::pi_v<float>;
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
