// The GEMM of kernels/gemm.hpp. A block makes a 128 × 128 tile of the output, and each of its four warps a quarter.
// Both sides reach shared memory by asynchronous copies, several steps ahead. A step is 64 bytes of each row of x, of
// which a lane takes 16. That permutes K, so the weight is packed in the same order. fp32 is split into three bf16
// terms.
#include "kernels/gemm.hpp"
#include "kernels/tile/shared_tile.cuh"

namespace dnamamba::kernels::cuda {
namespace {

constexpr int kGemmTile = 128, kWarpFragments = 4, kGemmThreads = 4 * kWarp, kStages = 4;
constexpr int kTileFragments = kGemmTile / kTile, kRowWords = 4, kWordBytes = sizeof(uint4);

template <class T>
struct GemmStep {
  static constexpr int kTerms = std::is_same_v<T, float> ? kExact : 1;
  static constexpr int kWordValues = kWordBytes / sizeof(T);
  static constexpr int kSizeK = kRowWords * kWordValues, kFragments = kSizeK / kTile;

  uint4 x[kGemmTile * kRowWords];
  uint4 weight[kTileFragments][kFragments][kTerms][kWarp];

  static constexpr int kWeightWords = kTileFragments * kFragments * kTerms * kWarp;
  DNAMAMBA_SHARED static int count(const GemmShape& shape) { return static_cast<int>(ceil_div(shape.size_k, kSizeK)); }
};

DNAMAMBA_SHARED int column_tiles(const GemmShape& shape) {
  return static_cast<int>(ceil_div(shape.columns, kGemmTile));
}

// A block packs one step of one tile, a warp for each fragment of columns.
template <class T>
__global__ void pack_weight(PackWeight op) {
  using Step = GemmStep<T>;
  const int step = static_cast<int>(blockIdx.x), tile = static_cast<int>(blockIdx.y);
  const int fragment = static_cast<int>(threadIdx.x) / kWarp;
  uint4* to = static_cast<uint4*>(op.packed) + (int64_t{tile} * Step::count(op.shape) + step) * Step::kWeightWords;
  const RowIndex columns = row_channel() + (tile * kGemmTile + fragment * kTile);
  for (int part = 0; part < Step::kFragments; ++part) {
    MmaFragment values;
    for (int r = 0; r < kOwnRows; ++r) {
      for (int c = 0; c < kOwnColumns; ++c) {
        const int column = columns.at[r][0];
        const int k = step * Step::kSizeK + lane_column() * Step::kWordValues + part * kOwnColumns + c;
        const bool exists = column < op.shape.columns && k < op.shape.size_k;
        values.at[r][c] = exists ? op.weight[int64_t{column} * op.shape.size_k + k] : 0;
      }
    }
    const Operand<Step::kTerms> operand(values);
    for (int term = 0; term < Step::kTerms; ++term)
      to[((fragment * Step::kFragments + part) * Step::kTerms + term) * kWarp + lane()] = operand.words(term);
  }
}

template <class T>
struct GemmBlock {
  using Step = GemmStep<T>;

  const Gemm& op;
  int tile;
  int64_t first_row;
  bool x_is_aligned;

  DNAMAMBA_INLINE void fetch_step(int step, Step& to) const {
    const int thread = static_cast<int>(threadIdx.x);
    const int k = step * Step::kSizeK + thread % kRowWords * Step::kWordValues;
    const int count = max(0, min(Step::kWordValues, op.shape.size_k - k));
#pragma unroll
    for (int first = 0; first < kGemmTile * kRowWords; first += kGemmThreads) {
      const int64_t row = first_row + (first + thread) / kRowWords;
      const int present = row < op.rows ? count : 0;
      const T* from = present > 0 ? element<T>(op.x, row, k) : static_cast<const T*>(op.x.data);
      if (x_is_aligned) {
        begin_part_copy(&to.x[first + thread], from, present * int{sizeof(T)});
      } else {
        T* values = reinterpret_cast<T*>(&to.x[first + thread]);
        DNAMAMBA_ROLLED
        for (int i = 0; i < Step::kWordValues; ++i) values[i] = i < present ? from[i] : static_cast<T>(0.F);
      }
    }
    const uint4* weight =
        static_cast<const uint4*>(op.packed) + (int64_t{tile} * Step::count(op.shape) + step) * Step::kWeightWords;
#pragma unroll
    for (int first = 0; first < Step::kWeightWords; first += kGemmThreads)
      begin_copy(reinterpret_cast<uint4*>(to.weight) + first + thread, weight + first + thread);
  }
};

// One fragment of K from a lane's words of its two rows.
template <class T>
DNAMAMBA_INLINE Operand<GemmStep<T>::kTerms> operand_of(const uint4& upper, const uint4& lower, int part) {
  if constexpr (std::is_same_v<T, float>) {
    const auto value = [](uint32_t bits) { return __uint_as_float(bits); };
    return Operand<kExact>(MmaFragment{{{value(upper.x), value(upper.y), value(upper.z), value(upper.w)},
                                        {value(lower.x), value(lower.y), value(lower.z), value(lower.w)}}});
  } else {
    Operand<1> operand;
    operand.set_words(
        0, part == 0 ? uint4{upper.x, upper.y, lower.x, lower.y} : uint4{upper.z, upper.w, lower.z, lower.w});
    return operand;
  }
}

// A warp's quarter of the output.
struct GemmQuarter {
  int first_row_fragment, first_column_fragment;  // within the tile
  MmaFragment sums[kWarpFragments][kWarpFragments];

  template <class T>
  DNAMAMBA_INLINE void multiply(const GemmStep<T>& step) {
    using Step = GemmStep<T>;
    uint4 words[kWarpFragments][kOwnRows];
    Count<kWarpFragments * kOwnRows>{}.each([&](int i) {
      words[i / kOwnRows][i % kOwnRows] = step.x[first_row_fragment * kTile * kRowWords + i * kWarp + lane()];
    });
    Count<Step::kFragments>{}.each([&](int part) {
      Operand<Step::kTerms> rows[kWarpFragments];
      Count<kWarpFragments>{}.each([&](int i) { rows[i] = operand_of<T>(words[i][0], words[i][1], part); });
      Count<kWarpFragments>{}.each([&](int j) {
        Operand<Step::kTerms> columns;
        Count<Step::kTerms>{}.each(
            [&](int term) { columns.set_words(term, step.weight[first_column_fragment + j][part][term][lane()]); });
        Count<kWarpFragments>{}.each([&](int i) {
          if constexpr (Step::kTerms == 1) {
            add_dots(sums[i][j], rows[i], columns);
          } else {
            // Tensor cores truncate their running sum, which over a long K would show in fp32.
            sums[i][j] += dots(rows[i], columns);
          }
        });
      });
    });
  }

  // Calls body(four sums, their place in the output, how many of them lie within it).
  template <class Out, class Body>
  DNAMAMBA_INLINE void each_quad(const Gemm& op, int64_t first_row, int first_column, const Body& body) {
    Count<kWarpFragments * kOwnRows>{}.each([&](int i) {
      const int64_t row = first_row + first_row_fragment * kTile + i * (kTile / kOwnRows) + lane_row();
      Count<kWarpFragments>{}.each([&](int j) {
        const int column = first_column + (first_column_fragment + j) * kTile + lane_column() * kOwnColumns;
        const int count = row < op.rows ? min(kOwnColumns, op.shape.columns - column) : 0;
        body(sums[i / kOwnRows][j].at[i % kOwnRows], element<Out>(op.out, row, column), count);
      });
    });
  }
};

// With `WholeQuads`, four columns of the output are one aligned access.
template <class T, class Out, bool WholeQuads>
__global__ void __launch_bounds__(kGemmThreads, 2) gemm(const __grid_constant__ Gemm op, bool x_is_aligned) {
  extern __shared__ float4 shared[];
  auto* stages = reinterpret_cast<GemmStep<T>*>(shared);
  const int tiles = column_tiles(op.shape), steps = GemmStep<T>::count(op.shape);
  const GemmBlock<T> block{op, static_cast<int>(blockIdx.x % tiles), int64_t{blockIdx.x / tiles} * kGemmTile,
                           x_is_aligned};
  const auto fetch_ahead = [&](int step) {
    if (step < steps) block.fetch_step(step, stages[step % kStages]);
    group_copies();
  };
  DNAMAMBA_ROLLED
  for (int step = 0; step < kStages - 1; ++step) fetch_ahead(step);

  const int warp = static_cast<int>(threadIdx.x) / kWarp, first_column = block.tile * kGemmTile;
  GemmQuarter quarter{warp % 2 * kWarpFragments, warp / 2 * kWarpFragments, {}};
  const bool has_columns = first_column + quarter.first_column_fragment * kTile < op.shape.columns;
  if constexpr (std::is_same_v<Out, float>) {
    quarter.each_quad<float>(op, block.first_row, first_column, [&](float (&sums)[kOwnColumns], float* at, int count) {
      if (!op.adds) count = 0;
      if constexpr (WholeQuads) {
        Pack<float, kOwnColumns> before{};
        read_if_present(count - 1, at, before);
        Count<kOwnColumns>{}.each([&](int c) { sums[c] = before[c]; });
      } else {
        Count<kOwnColumns>{}.each([&](int c) { sums[c] = c < count ? at[c] : 0; });
      }
    });
  }

  DNAMAMBA_ROLLED
  for (int step = 0; step < steps; ++step) {
    asm volatile("cp.async.wait_group %0;" : : "n"(kStages - 2) : "memory");
    __syncthreads();
    fetch_ahead(step + kStages - 1);
    if (has_columns) quarter.multiply(stages[step % kStages]);
  }

  quarter.each_quad<Out>(op, block.first_row, first_column, [](float (&sums)[kOwnColumns], Out* at, int count) {
    if constexpr (WholeQuads) {
      write_if_present(count - 1, at, sums);
    } else {
      Count<kOwnColumns>{}.each([&](int c) {
        if (c < count) at[c] = static_cast<Out>(sums[c]);
      });
    }
  });
}

template <class T>
bool rows_are_aligned(const Rows& rows, int64_t bytes) {
  return aligned(rows.data, bytes) && rows.stride * int64_t{sizeof(T)} % bytes == 0;
}

template <class T, class Out>
void run_gemm(const Gemm& op, const Launch& launch) {
  const bool whole_quads =
      op.shape.columns % kOwnColumns == 0 && rows_are_aligned<Out>(op.out, kOwnColumns * sizeof(Out));
  start(whole_quads ? gemm<T, Out, true> : gemm<T, Out, false>, blocks_for(op.rows, kGemmTile) * column_tiles(op.shape),
        kGemmThreads, kStages * sizeof(GemmStep<T>) / sizeof(float), launch, op, rows_are_aligned<T>(op.x, kWordBytes));
}

}  // namespace

int64_t packed_bytes(const GemmShape& shape) {
  int64_t words = 0;
  with_element(shape.precision,
               [&]<class T>(T) { words = int64_t{GemmStep<T>::count(shape)} * GemmStep<T>::kWeightWords; });
  return column_tiles(shape) * words * kWordBytes;
}

void run(const PackWeight& op, const Launch& launch) {
  with_element(op.shape.precision, [&]<class T>(T) {
    start(pack_weight<T>, dim3(GemmStep<T>::count(op.shape), column_tiles(op.shape)), kTileFragments * kWarp, 0, launch,
          op);
  });
}

void run(const Gemm& op, const Launch& launch) {
  if (op.shape.precision == Precision::fp32) return run_gemm<float, float>(op, launch);
  with_element(op.out_precision, [&]<class Out>(Out) { run_gemm<bf16, Out>(op, launch); });
}

}  // namespace dnamamba::kernels::cuda
