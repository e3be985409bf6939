// Stages a warp's 16 rows of 64 channels in shared memory with cp.async. Ordinary loads would hold registers meanwhile,
// and the compiler, short of those, would start each only when it is needed.
#pragma once

#include "kernels/tile/shared_tile.cuh"

namespace dnamamba::kernels::cuda {

using Inputs = Fetched<bf16>[kSubChunks];

// It is as large as the warp's rows of a shared-memory tile, so it may lie there.
class StagedRows {
 public:
  // Rows past the `count` become zeros. They have arrived after end_copies.
  DNAMAMBA_INLINE void request(const Rows& from, int first_row, int count, int column) {
    constexpr int kAtOnce = kWarp / kRowWords;
    const int row = lane() / kRowWords, word = lane() % kRowWords;
    const Strided<const bf16> first(from, first_row + row, column + word * kCore);
    __syncwarp();
    Count<kTile / kAtOnce>{}.each(
        [&](int i) { begin_copy(at(row, word) + i * kWarp, first + i * kAtOnce, i * kAtOnce + row < count); });
  }

  // Reads the rows in the layout that `fetch` gives, or if `Wide`, in the one that `store_wide` takes.
  template <bool Wide = true>
  DNAMAMBA_INLINE void read(Inputs& x) {
    Count<kSubChunks * kOwnRows>{}.each([&](int i) {
      const int fragment = i / kOwnRows, r = i % kOwnRows;
      if (Wide && fragment % 2 == 0) {
        const uint4 words = at(lane_row(), 2 * fragment + lane_column())[r * kCore * kRowWords];
        x[fragment].rows[r] = {{words.x, words.y}}, x[fragment + 1].rows[r] = {{words.z, words.w}};
      } else if (!Wide) {
        const uint4* word = at(lane_row(), 2 * fragment + lane_column() / 2) + r * kCore * kRowWords;
        x[fragment].rows[r] = reinterpret_cast<const Pack<bf16, kOwnColumns>*>(word)[lane_column() % 2];
      }
    });
    __syncwarp();
  }

 private:
  static constexpr int kRowWords = kChunkRows * sizeof(bf16) / sizeof(uint4);

  // The words of a row are swizzled, against bank conflicts.
  DNAMAMBA_INLINE uint4* at(int row, int word) {
    return words_ + row * kRowWords + (word ^ ((row & 1) * 4 | (row & 2)));
  }

  uint4 words_[kTile * kRowWords];
};

}  // namespace dnamamba::kernels::cuda
