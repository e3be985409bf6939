// MIMO's weights for each rank and channel, and the sums over positions that become their gradients.
#pragma once

#include "kernels/chunked/chunk.hpp"

namespace dnamamba::kernels::DNAMAMBA_BACK_END {

template <class S>
DNAMAMBA_INLINE auto mimo_weights(const Chunk<S>& chunk, MimoWeight which, int p) {
  const int head_size = chunk.shape.values * kTile, array = which * chunk.in.sizes.heads + chunk.head.index;
  return chunk.shape.load_per_rank(chunk.in.parameters.mimo + array * chunk.shape.rank * head_size, head_size, p);
}

// They lie on the shelf after the state, where each square of values has a row for each weight and rank.
template <class S>
struct MimoSums {
  const S& shape;
  typename S::Op terms[kMimoWeights];

  static DNAMAMBA_SHARED int depth(const S& shape) {
    return ((S::kTuned ? S::kRank : shape.rank.value) * kMimoWeights + kTile - 1) / kTile;
  }
  static DNAMAMBA_SHARED int squares(const S& shape) { return shape.has_mimo_weights ? depth(shape) * shape.values.value : 0; }

  DNAMAMBA_INLINE void take(MimoWeight which, const Square& term) {
    if (shape.mimo()) terms[which] = typename S::Op(term);
  }

  DNAMAMBA_INLINE void add_to(const Shelf& shelf, int p) const {
    if (!shape.mimo()) return;
    for (int i = 0; i < depth(shape); ++i) {
      Square sum{};
      Count<kMimoWeights>{}.each([&](int which) {
        const auto target = column_index() / shape.positions() + (which * shape.rank - i * kTile);
        add_dots(sum, Operand<1>(only(equal(row_index(), target), 1.F)), terms[which].transposed());
      });
      const int place = shape.state_squares() + p * depth(shape) + i;
      shelf.put(place, shelf.get(place) + sum);
    }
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
