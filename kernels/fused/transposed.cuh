// The fused blocks work on transposed squares: rows are channels and columns are positions. A warp then needs only
// its own rows of a weight, which it reads straight into registers, and what it makes is ready for the next product.
// A lane's four columns hold consecutive positions, so a tile's position 4c + i lies in column 2c + i % 2 + i / 2·8.
#pragma once

#include "kernels/rms_norm.hpp"
#include "kernels/tile/shared_tile.cuh"

namespace dnamamba::kernels::cuda {

DNAMAMBA_INLINE int position_in_column(int column) { return column % kCore / 2 * 4 + column % 2 + column / kCore * 2; }
DNAMAMBA_INLINE int column_of_position(int position) {
  return position / 4 * 2 + position % 2 + position / 2 % 2 * kCore;
}

DNAMAMBA_INLINE ColumnIndex column_positions() {
  const int first = 4 * lane_column();
  return {{{first, first + 1, first + 2, first + 3}}};
}
DNAMAMBA_INLINE RowIndex row_positions() { return row_channel(); }

// A square's rows, each into an array by position. The padding keeps them in different banks.
inline constexpr int kPaddedSlabRows = kSlabRows + kTile;
DNAMAMBA_INLINE void store_rows(float (*rows)[kPaddedSlabRows], int tile, const Square& x) {
  Count<kOwnRows>{}.each([&](int r) {
    store_pack(rows[lane_row() + kCore * r] + tile * kTile + 4 * lane_column(),
               Pack<float, kOwnColumns>{{x.at[r][0], x.at[r][1], x.at[r][2], x.at[r][3]}});
  });
}

template <int Rows>
DNAMAMBA_INLINE float value_at(Panel<Rows>& panel, int channel, int tile, int position) {
  return static_cast<float>(*panel.at(channel, tile * kTile + column_of_position(position)));
}

// A weight in bf16 as [rows / 16, depth / 16, lanes]: each lane's share of each square, as tensor cores take it.
using ArrangedWeight = const uint4*;

// Sixteen rows of a weight, Depth squares deep. Making one starts its loads, so make it early.
template <int Depth>
struct Weights {
  Op squares[Depth];

  DNAMAMBA_INLINE Weights(ArrangedWeight weight, int first_square) {
    const uint4* own = weight + first_square * kWarp + lane();
    Count<Depth>{}.each([&](int k) {
      auto& pairs = squares[k].pairs[0];
      asm volatile("ld.global.nc.v4.u32 {%0,%1,%2,%3}, [%4];"
                   : "=r"(pairs[0][0]), "=r"(pairs[1][0]), "=r"(pairs[0][1]), "=r"(pairs[1][1])
                   : "l"(own + k * kWarp));
    });
  }
};

// sums += a square of a weight's rows times a panel, for weights that are held a part at a time. `first` is the first.
template <Over Side, int Depth, int Rows, int Columns>
DNAMAMBA_INLINE void multiply_all(const Weights<Depth>& first, ArrangedWeight weight, int row_square,
                                  const Panel<Rows, Columns>& panel, SlabSquares& sums) {
  constexpr bool kOverRows = Side == Over::rows;
  constexpr int kSquares = kOverRows ? Rows : Columns;
  static_assert(kSquares % Depth == 0);
  multiply<Side>(first.squares, panel, sums);
  Count<kSquares / Depth - 1>{}.each([&](int part) {
    const int skipped = (part + 1) * Depth;
    multiply<Side>(Weights<Depth>(weight, row_square * kSquares + skipped).squares, panel, sums,
                   kOverRows ? skipped : 0, kOverRows ? 0 : skipped);
  });
}

DNAMAMBA_INLINE void store_by_position(ColumnSums& sums, float* to) {
  sums.share_out([&](int tile, int c, float sum) { to[tile * kTile + 4 * lane_column() + c] = sum; });
}

// The factors that give a root mean square of 1 at positions 2·lane and the next, from several warps' sums of squares.
template <int Parts>
DNAMAMBA_INLINE float2 norm_scales(const float (*parts)[kSlabRows], int channels) {
  float2 sums{0, 0};
  Count<Parts>{}.each([&](int part) {
    const auto two = load_pack<2>(parts[part] + 2 * lane());
    sums = {sums.x + two[0], sums.y + two[1]};
  });
  const float share = 1 / static_cast<float>(channels);
  return {fast_inverse_root(sums.x * share + kNormEpsilon), fast_inverse_root(sums.y * share + kNormEpsilon)};
}

}  // namespace dnamamba::kernels::cuda
