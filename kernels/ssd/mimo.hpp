// MIMO's weights for each rank and channel, and the sums over positions that become their gradients.
#pragma once

#include "kernels/ssd/sub_chunk.hpp"

namespace dnamamba::kernels::DNAMAMBA_BACK_END {

template <class S>
DNAMAMBA_INLINE auto mimo_weights(const Chunk<S>& chunk, MimoWeight which, int p) {
  const int head_size = chunk.shape.values * kTile, array = which * chunk.in.sizes.heads + chunk.head.index;
  return chunk.shape.load_per_rank(chunk.in.parameters.mimo + array * chunk.shape.rank * head_size, head_size, p);
}

// They lie on the shelf after the state, where each square of values has a row for each weight and rank.
template <class S>
struct MimoSums {
  static DNAMAMBA_SHARED int depth(const S& shape) {
    return ((S::kTuned ? S::kRank : shape.rank.value) * kMimoWeights + kTile - 1) / kTile;
  }
  static DNAMAMBA_SHARED int squares(const S& shape) {
    if (S::kTuned) return S::kRank > 1 ? depth(shape) * S::kValues : 0;
    return shape.has_mimo_weights ? depth(shape) * shape.values.value : 0;
  }

  // Adds each rank's sum over its positions.
  static DNAMAMBA_INLINE void add(const S& shape, const Shelf& shelf, MimoWeight which, int p, const Square& terms) {
    if (!shape.mimo()) return;
    const int first = which * shape.rank, place = shape.state_squares() + p * depth(shape) + first / kTile;
    const Operand<1> by_rank(only(equal(row_index(), column_index() / shape.positions() + first % kTile), 1.F));
    shelf.put(place, shelf.get(place) + dots(by_rank, typename S::Op(terms).transposed()));
  }

  // To one head's part of [3, H, R, P].
  static DNAMAMBA_INLINE void write(const S& shape, const Shelf& shelf, float* to, int heads) {
    for (int i = 0; i < squares(shape); ++i) {
      const RowIndex row = row_index() + i % depth(shape) * kTile, which = row / int{shape.rank};
      const RowIndex rows = where(which < int{kMimoWeights}, row + which * ((heads - 1) * shape.rank), -1);
      store(View<float>{to, shape.values * kTile, rows, {}}, i / depth(shape), shelf.get(shape.state_squares() + i));
    }
  }
};

}  // namespace dnamamba::kernels::DNAMAMBA_BACK_END
