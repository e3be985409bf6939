// What Mamba-2 and Mamba-3 make of a position's step columns: its decay, and the weights of its v·kᵀ.
#pragma once

#include "kernels/ssd/sub_chunk.hpp"

namespace dnamamba::kernels::DNAMAMBA_BACK_END {

struct MambaWeights {
  PerRow log_decay;
  PerRow own;      // the weight of a position's v·kᵀ in its own output
  PerRow lasting;  // in later ones
};

template <class S>
struct Mamba2Weights {
  StepSize<S> step;
  float rate;

  DNAMAMBA_INLINE explicit Mamba2Weights(const HeadSubChunk<S>& sub_chunk)
      : step(sub_chunk, kDt), rate(sub_chunk.head.rate) {}

  [[nodiscard]] DNAMAMBA_INLINE MambaWeights values() const { return {step.delta * -rate, step.delta, step.delta}; }

  DNAMAMBA_INLINE void backward(const HeadSubChunk<S>& sub_chunk, const MambaWeights& d, const PerRow& /*d_delta*/,
                                const Rows& d_steps, PerHeadSums& sums) const {
    sums.decay_log += d.log_decay * step.delta * -rate;
    step.backward(sub_chunk, kDt, d.own + d.lasting - d.log_decay * rate, d_steps, sums);
  }
};

// The trapezoid gives a position λ·Δ at once, and the next position's (1 − λ)·Δ after that.
template <class S>
struct Mamba3Weights {
  StepSize<S> step, next_step;
  PerRow mix, next_rest, a;

  DNAMAMBA_INLINE explicit Mamba3Weights(const HeadSubChunk<S>& sub_chunk)
      : step(sub_chunk, kDt),
        next_step(sub_chunk.one_position_on(), kNextDt),
        mix(sigmoid(load_column(sub_chunk.steps(sub_chunk.in.rows.steps, kMix)))),
        next_rest(sigmoid(-1.F * load_column(sub_chunk.one_position_on().steps(sub_chunk.in.rows.steps, kNextMix)))),
        a(load_column(sub_chunk.steps(sub_chunk.in.rows.steps, kRate))) {}

  [[nodiscard]] DNAMAMBA_INLINE PerRow rate() const {
    const PerRow unbounded = where(a < 0.F, inverse(1.F - a), 1.F + a);
    return where(unbounded < float{kLeastDecayRate}, float{kLeastDecayRate}, unbounded);
  }

  [[nodiscard]] DNAMAMBA_INLINE MambaWeights values() const {
    const PerRow own = mix * step.delta;
    return {-1.F * step.delta * rate(), own, multiply_add(next_rest, next_step.delta, own)};
  }

  // `d_delta` is what reached Δ through the angles.
  DNAMAMBA_INLINE void backward(const HeadSubChunk<S>& sub_chunk, const MambaWeights& d, const PerRow& d_delta,
                                const Rows& d_steps, PerHeadSums& sums) const {
    const HeadSubChunk<S> next = sub_chunk.one_position_on();
    const PerRow d_own = d.own + d.lasting, decay_rate = rate();
    const PerRow rate_gradient =
        where(a < 0.F, only(float{kLeastDecayRate} < decay_rate, decay_rate * decay_rate), 1.F);
    step.backward(sub_chunk, kDt, d_delta + d_own * mix - d.log_decay * decay_rate, d_steps, sums);
    next_step.backward(next, kNextDt, d.lasting * next_rest, d_steps, sums);
    store_column(sub_chunk.once(sub_chunk.steps(d_steps, kMix)), d_own * step.delta * mix * (1.F - mix));
    store_column(next.once(next.steps(d_steps, kNextMix)), d.lasting * next_step.delta * next_rest * (next_rest - 1.F));
    store_column(sub_chunk.once(sub_chunk.steps(d_steps, kRate)), -1.F * d.log_decay * step.delta * rate_gradient);
  }
};

template <class S>
using WeightsOf = std::conditional_t<S::kRule == Rule::mamba3, Mamba3Weights<S>, Mamba2Weights<S>>;

}  // namespace dnamamba::kernels::DNAMAMBA_BACK_END
