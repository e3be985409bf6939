// The fused Mamba-2 block, with a warp for each head.
#pragma once

#include "kernels/fused/conv.cuh"
#include "kernels/fused/ssd.cuh"

namespace dnamamba::kernels::cuda {

template <int Width>
class Mamba2 : public HeadsMixer<Width> {
  using Base = HeadsMixer<Width>;
  using Base::op_, Base::place_, Base::state_, Base::warp_;

 public:
  using F = Frame<Width>;
  static constexpr bool kNormsOutput = true;

  struct Shared {
    Keys keys_and_queries[2];
    SlabConv<F::kChannels + 2 * kFusedHeadStates> conv;
    alignas(16) float steps[kTile][kPaddedSlabRows];
    Factors factors[F::kWarps];
  };

  static bool suits(const HeadSizes& sizes) {
    return sizes.rule == Rule::mamba2 && sizes.unpadded_head_size == kWarpSquares * kTile && sizes.heads == F::kWarps &&
           sizes.states == kFusedHeadStates;
  }

  DNAMAMBA_INLINE Mamba2(const FusedHeadsBlock& op, const Prepared& prepared, Workplace<F>& place, Shared& shared,
                         int warp)
      : Base(op, prepared, place, warp),
        shared_(shared),
        dt_bias_(this->parameter(kDtBias, warp)),
        rate_(exp_of(this->parameter(kDecayLog, warp))),
        skip_(this->parameter(kSkip, warp)) {
    shared.conv.set(op.conv);
  }

  template <bool Outputs>
  DNAMAMBA_INLINE void project(const Weights<Base::kHeld>& first, const Slab& slab) {
    this->template project_keys_and_values<Outputs>(
        first,
        [&](int index, SlabSquares& x) {
          shared_.conv.convolve(this->key_square(index), slab, op_.tail, x);
          Count<kSlabTiles>{}.each([&](int tile) {
            shared_.keys_and_queries[index / kStateSquares].put(index % kStateSquares, tile, Op(x[tile]));
          });
        },
        [&](int p, SlabSquares& x) {
          shared_.conv.convolve(kWarpSquares * warp_ + p, slab, op_.tail, x);
          this->put_values(p, x);
        });
    if (const int tile = F::kWarps - 1 - warp_; tile < kSlabTiles)
      store_rows(shared_.steps, tile, this->project_tile(op_.columns.steps, tile));
  }

  template <bool Outputs>
  DNAMAMBA_INLINE void scan(const Slab& slab) {
    __syncthreads();
    Factors& factors = shared_.factors[warp_];
    const Pair delta = step_sizes(shared_.steps[warp_], dt_bias_, slab);
    factors.set(delta * -rate_, delta, delta);
    __syncwarp();
    DNAMAMBA_ROLLED
    for (int tile = 0; tile < kSlabTiles; ++tile) {
      const Visit visit = slab.visits[tile];
      if (visit.starts()) state_.restart(op_.state.in, visit.enter);
      state_.template advance<Outputs, false>(shared_.keys_and_queries[1], shared_.keys_and_queries[0], factors, skip_,
                                              place_.values, tile);
      if (Outputs && visit.leave >= 0) state_.store(op_.state.out, visit.leave);
    }
    __syncwarp();
  }

 private:
  Shared& shared_;
  float dt_bias_, rate_, skip_;
};

}  // namespace dnamamba::kernels::cuda
