// The fused Mamba-2 block, with a warp for each head.
#pragma once

#include "kernels/fused/conv.cuh"
#include "kernels/fused/ssd.cuh"

namespace dnamamba::kernels::cuda {

template <int Width>
class Mamba2 : public SsdMixer<Width> {
  using Base = SsdMixer<Width>;
  using Base::op_, Base::storage_, Base::state_, Base::warp_, Base::place_;

 public:
  using F = SsdShape<Width>;
  static constexpr bool kNormsOutput = true;

  struct Shared {
    Keys keys_and_queries[2];
    ChunkConv<F::kAllChannels + 2 * kFusedHeadStates> conv;
    alignas(16) float steps[kTile][kPaddedChunkRows];
    Factors factors[F::kWarps];
  };

  static bool suits(const SsdSizes& sizes) {
    return sizes.rule == Rule::mamba2 && sizes.unpadded_head_size == kWarpFragments * kTile &&
           sizes.heads == F::kGroups * F::kWarps && sizes.states == kFusedHeadStates;
  }

  DNAMAMBA_INLINE Mamba2(const FusedSsdBlock& op, const Prepared& prepared, BlockStorage<F>& storage, Shared& shared,
                         int warp)
      : Base(op, prepared, storage, warp),
        shared_(shared),
        dt_bias_(this->parameter(kDtBias, place_)),
        rate_(exp_of(this->parameter(kDecayLog, place_))),
        skip_(this->parameter(kSkip, place_)) {
    shared.conv.set(op.conv);
  }

  template <bool Outputs>
  DNAMAMBA_INLINE void project(const Weights<Base::kHeld>& first, const Chunk& chunk) {
    this->template project_keys_and_values<Outputs>(
        first,
        [&](int index, ChunkFragments& x) {
          shared_.conv.convolve(this->key_fragment(index), chunk, op_.conv_state, x);
          Count<kSubChunks>{}.each([&](int sub_chunk) {
            shared_.keys_and_queries[index / kStateFragments].put(index % kStateFragments, sub_chunk, Op(x[sub_chunk]));
          });
        },
        [&](int p, ChunkFragments& x) {
          shared_.conv.convolve(kWarpFragments * place_ + p, chunk, op_.conv_state, x);
          this->put_values(p, x);
        });
    if (const int sub_chunk = F::kWarps - 1 - warp_; sub_chunk < kSubChunks)
      store_rows(shared_.steps, sub_chunk, this->project_sub_chunk(op_.columns.steps, sub_chunk));
  }

  template <bool Outputs>
  DNAMAMBA_INLINE void scan(const Chunk& chunk) {
    __syncthreads();
    Factors& factors = shared_.factors[warp_];
    const Pair delta = step_sizes(shared_.steps[place_], dt_bias_, chunk);
    factors.set(delta * -rate_, delta, delta);
    __syncwarp();
    DNAMAMBA_ROLLED
    for (int sub_chunk = 0; sub_chunk < kSubChunks; ++sub_chunk) {
      const WorkItem item = chunk.items[sub_chunk];
      if (item.starts()) state_.restart(op_.state.in, item.enter);
      state_.template update_state<Outputs, false>(shared_.keys_and_queries[1], shared_.keys_and_queries[0], factors,
                                                   skip_, storage_.values, sub_chunk);
      if (Outputs && item.leave >= 0) state_.store(op_.state.out, item.leave);
    }
    __syncwarp();
  }

 private:
  Shared& shared_;
  float dt_bias_, rate_, skip_;
};

}  // namespace dnamamba::kernels::cuda
