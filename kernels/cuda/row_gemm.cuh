// Many rows times a small weight. A block keeps a strip of the weight in shared memory, and its warps take 32 rows
// at a time. Each lane gets four consecutive rows, its quad, of eight columns at a time.
#pragma once

#include "kernels/projection.hpp"
#include "kernels/tile/fragment.hpp"

namespace dnamamba::kernels::cuda {

inline constexpr int kQuad = 4;
inline constexpr int kWarpQuads = 8;
inline constexpr int kHalves = 2;  // of a quad's rows, and of kFusedColumns

struct Quad {
  int first_row;
  int count;  // of rows that exist

  [[nodiscard]] DNAMAMBA_INLINE RowIndex rows(int half) const {
    const RowIndex within{{{2 * half}, {2 * half + 1}}};
    return where(within < count, within + first_row, -1);
  }
};

// Zeros past the last column.
template <class T>
DNAMAMBA_INLINE auto fetch_within(const T* dense, int columns, const RowIndex& rows, int fragment) {
  return fetch(View<const T>{dense, columns, where(int{fragment * kTile < columns}, rows, -1), {}}, fragment);
}

// Where a lane's columns of the product lie: eight together, or four and four. Either way an access is 16 bytes.
enum class Spread : uint8_t { for_bf16, for_fp32 };

using Sums = MmaFragment[kHalves][kHalves];  // by half of the rows, then of the columns

template <int KFragments>
class WeightStrip {
 public:
  static constexpr int kGroupFloats = kHalves * KFragments * Operand<1>::kFloats;

  int first_group, end_group;

  // The whole block calls this.
  DNAMAMBA_INLINE WeightStrip(const void* weight, int columns, int size_k, Spread spread, float4* shared)
      : words_(reinterpret_cast<uint4*>(shared) + lane()) {
    // NOLINTNEXTLINE(bugprone-narrowing-conversions): a launch's sizes are small
    const int groups = static_cast<int>(ceil_div(columns, kFusedColumns)), strip = blockIdx.y, strips = gridDim.y;
    first_group = groups * strip / strips;
    end_group = groups * (strip + 1) / strips;
    const RowIndex channel = row_channel();
    // NOLINTNEXTLINE(bugprone-narrowing-conversions): a launch's sizes are small
    for (int i = threadIdx.x / kWarp; i < kHalves * (end_group - first_group); i += blockDim.x / kWarp) {
      const int half = i % kHalves;
      const RowIndex within =
          spread == Spread::for_bf16 ? channel + channel / 4 * 4 + 4 * half : channel + kTile * half;
      const RowIndex row = within + (first_group + i / kHalves) * kFusedColumns;
      Fetched<bf16> fragments[KFragments];
      Count<KFragments>{}.each([&](int k) {
        fragments[k] = fetch_within(static_cast<const bf16*>(weight), size_k, where(row < columns, row, -1), k);
      });
      Count<KFragments>{}.each(
          [&](int k) { words_[(i * KFragments + k) * kWarp] = Operand<1>(fragments[k]).words(0); });
    }
    __syncthreads();
  }

  DNAMAMBA_INLINE void multiply(const Operand<1> (&rows)[kHalves][KFragments], int group, Sums& sums) const {
    const uint4* words = words_ + (group - first_group) * (kHalves * KFragments * kWarp);
    Count<KFragments>{}.each([&](int k) {
      Count<kHalves>{}.each([&](int column_half) {
        Operand<1> weights;
        weights.set_words(0, words[(column_half * KFragments + k) * kWarp]);
        Count<kHalves>{}.each([&](int half) { add_dots(sums[half][column_half], rows[half][k], weights); });
      });
    });
  }

 private:
  uint4* words_;
};

// `kept` says which rows of the norm's own results to write.
template <int KFragments, class T>
DNAMAMBA_INLINE void hold_rows(const T* x, int size_k, const FusedNorm& norm, const Quad& quad, const Quad& kept,
                               Operand<1> (&held)[kHalves][KFragments]) {
  Count<kHalves>{}.each([&](int half) {
    Fetched<T> fetched[KFragments];
    Count<KFragments>{}.each([&](int k) { fetched[k] = fetch_within(x, size_k, quad.rows(half), k); });
    if (!norm.wanted) return Count<KFragments>{}.each([&](int k) { held[half][k] = Operand<1>(fetched[k]); });

    RowDots squares;
    Count<KFragments>{}.each([&](int k) { squares.add(fetched[k].values(), fetched[k].values()); });
    const PerRow scale = inverse_root(squares.sums() * fast_inverse(static_cast<float>(size_k)) + norm.epsilon);
    Count<KFragments>{}.each([&](int k) { held[half][k] = Operand<1>(fetched[k].values() * scale); });
    if (norm.normed == nullptr || blockIdx.y > 0) return;
    store_column(View<float>{norm.scale, 1, kept.rows(half), {}}, scale);
    Count<KFragments>{}.each([&](int k) {
      if (k * kTile < size_k)
        store(View<bf16>{static_cast<bf16*>(norm.normed), size_k, kept.rows(half), {}}, k, held[half][k].values());
    });
  });
}

template <int KFragments>
inline constexpr int kGemmWarps = KFragments * kTile < kMostFusedK ? 12 : 8;

DNAMAMBA_INLINE int first_warp_task() { return static_cast<int>((blockIdx.x * blockDim.x + threadIdx.x) / kWarp); }
DNAMAMBA_INLINE int all_warps() { return static_cast<int>(gridDim.x * blockDim.x / kWarp); }

// One block for each multiprocessor, in as few strips as fit. Shared memory starts with the kernel's `own_floats`.
template <int KFragments, class Operation>
void start_gemm(void (*kernel)(Operation, int), const Operation& op, int columns, int64_t tasks, int own_floats,
                const Launch& launch) {
  const int64_t room = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) / int64_t{sizeof(float)} - own_floats;
  const int64_t groups = ceil_div(columns, kFusedColumns);
  const int64_t strips = ceil_div(groups, room / WeightStrip<KFragments>::kGroupFloats);
  const int64_t blocks = std::clamp<int64_t>(device_attribute(cudaDevAttrMultiProcessorCount) / strips, 1,
                                             ceil_div(tasks, kGemmWarps<KFragments>));
  start(kernel, dim3(blocks, strips), kGemmWarps<KFragments> * kWarp,
        own_floats + ceil_div(groups, strips) * WeightStrip<KFragments>::kGroupFloats, launch, op,
        static_cast<int>(tasks));
}

}  // namespace dnamamba::kernels::cuda
