// The fused blocks work on transposed fragments: rows are channels and columns are positions. A warp then needs only
// its own rows of a weight, which it reads straight into registers, and what it makes is ready for the next GEMM. A
// lane's four columns hold consecutive positions: position 4c + i lies in column 2c + i % 2 + 8·(i / 2).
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

// store_rows writes each of a fragment's rows to an array by position. The padding keeps them in different banks.
inline constexpr int kPaddedChunkRows = kChunkRows + kTile;
DNAMAMBA_INLINE void store_rows(float (*rows)[kPaddedChunkRows], int sub_chunk, const MmaFragment& x) {
  Count<kOwnRows>{}.each([&](int r) {
    store_pack(rows[lane_row() + kCore * r] + sub_chunk * kSubChunkRows + 4 * lane_column(),
               Pack<float, kOwnColumns>{{x.at[r][0], x.at[r][1], x.at[r][2], x.at[r][3]}});
  });
}

template <int Rows>
DNAMAMBA_INLINE float value_at(SharedTile<Rows>& tile, int channel, int sub_chunk, int position) {
  return static_cast<float>(*tile.at(channel, sub_chunk * kSubChunkRows + column_of_position(position)));
}

// A weight in bf16 as [rows / 16, K / 16, lanes]: each lane's share of each fragment, as tensor cores take it.
using ArrangedWeight = const uint4*;

// Sixteen rows of a weight, KFragments fragments deep. Making one starts its loads, so make it early.
template <int KFragments>
struct Weights {
  Op fragments[KFragments];

  DNAMAMBA_INLINE Weights(ArrangedWeight weight, int first_fragment) {
    const uint4* own = weight + first_fragment * kWarp + lane();
    Count<KFragments>{}.each([&](int k) {
      auto& pairs = fragments[k].pairs[0];
      asm volatile("ld.global.nc.v4.u32 {%0,%1,%2,%3}, [%4];"
                   : "=r"(pairs[0][0]), "=r"(pairs[1][0]), "=r"(pairs[0][1]), "=r"(pairs[1][1])
                   : "l"(own + k * kWarp));
    });
  }
};

// sums += a fragment of a weight's rows times a shared-memory tile. The weight is loaded in parts along K, of which
// `first` is the first. `Early` loads the second part before the first is used, which takes more registers.
template <Over Side, bool Early = false, int KFragments, int Rows, int Columns>
DNAMAMBA_INLINE void multiply_all(const Weights<KFragments>& first, ArrangedWeight weight, int row_fragment,
                                  const SharedTile<Rows, Columns>& tile, ChunkFragments& sums) {
  constexpr bool kOverRows = Side == Over::rows;
  constexpr int kFragments = kOverRows ? Rows : Columns;
  static_assert(kFragments % KFragments == 0);
  Count<kFragments / KFragments - 1>{}.each([&](int part) {
    const int skipped = (part + 1) * KFragments;
    if (!Early && part == 0) multiply<Side>(first.fragments, tile, sums);
    const Weights<KFragments> next(weight, row_fragment * kFragments + skipped);
    if (Early && part == 0) multiply<Side>(first.fragments, tile, sums);
    multiply<Side>(next.fragments, tile, sums, kOverRows ? skipped : 0, kOverRows ? 0 : skipped);
  });
  if constexpr (kFragments == KFragments) multiply<Side>(first.fragments, tile, sums);
}

DNAMAMBA_INLINE void store_by_position(ColumnSums& sums, float* to) {
  sums.share_out([&](int sub_chunk, int c, float sum) { to[sub_chunk * kSubChunkRows + 4 * lane_column() + c] = sum; });
}

// At positions 2·lane and the next, the total of several warps' sums of squares.
template <int Parts>
DNAMAMBA_INLINE float2 sum_parts(const float (*parts)[kChunkRows]) {
  float2 sums{0, 0};
  Count<Parts>{}.each([&](int part) {
    const auto two = load_pack<2>(parts[part] + 2 * lane());
    sums = {sums.x + two[0], sums.y + two[1]};
  });
  return sums;
}

// The factors that give a root mean square of 1.
DNAMAMBA_INLINE float2 scales_for(float2 squares, int channels) {
  const float share = 1 / static_cast<float>(channels);
  return {fast_inverse_root(squares.x * share + kNormEpsilon), fast_inverse_root(squares.y * share + kNormEpsilon)};
}

}  // namespace dnamamba::kernels::cuda
