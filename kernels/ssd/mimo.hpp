// MIMO's weights for each rank and channel, and the sums over positions that become their gradients.
#pragma once

#include "kernels/ssd/sub_chunk.hpp"

namespace dnamamba::kernels::DNAMAMBA_BACK_END {

template <class S>
DNAMAMBA_INLINE auto mimo_weights(const HeadSubChunk<S>& sub_chunk, MimoWeight which, int p) {
  const int head_size = sub_chunk.shape.values * kTile, array = which * sub_chunk.in.sizes.heads + sub_chunk.head.index;
  return sub_chunk.shape.load_per_rank(sub_chunk.in.parameters.mimo + array * sub_chunk.shape.rank * head_size,
                                       head_size, p);
}

// The sums lie in the scratch after the state, where each fragment of values has a row for each weight and rank.
template <class S>
struct MimoSums {
  static DNAMAMBA_SHARED int per_value(const S& shape) {
    return ((S::kTuned ? S::kRank : shape.rank.value) * kMimoWeights + kTile - 1) / kTile;
  }
  static DNAMAMBA_SHARED int fragments(const S& shape) {
    if (S::kTuned) return S::kRank > 1 ? per_value(shape) * S::kValues : 0;
    return shape.has_mimo_weights ? per_value(shape) * shape.values.value : 0;
  }

  // Adds each rank's sum over its positions.
  static DNAMAMBA_INLINE void add(const S& shape, const Scratch& scratch, MimoWeight which, int p,
                                  const MmaFragment& terms) {
    if (!shape.mimo()) return;
    const int first = which * shape.rank, place = shape.state_fragments() + p * per_value(shape) + first / kTile;
    const Operand<1> by_rank(only(equal(row_index(), column_index() / shape.positions() + first % kTile), 1.F));
    scratch.put(place, scratch.get(place) + dots(by_rank, typename S::Op(terms).transposed()));
  }

  // Writes the sums to one head's part of [3, H, R, P].
  static DNAMAMBA_INLINE void write(const S& shape, const Scratch& scratch, float* to, int heads) {
    for (int i = 0; i < fragments(shape); ++i) {
      const RowIndex row = row_index() + i % per_value(shape) * kTile, which = row / int{shape.rank};
      const RowIndex rows = where(which < int{kMimoWeights}, row + which * ((heads - 1) * shape.rank), -1);
      store(View<float>{to, shape.values * kTile, rows, {}}, i / per_value(shape),
            scratch.get(shape.state_fragments() + i));
    }
  }
};

}  // namespace dnamamba::kernels::DNAMAMBA_BACK_END
