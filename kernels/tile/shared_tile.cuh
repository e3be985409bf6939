// Tiles of bf16 in shared memory, and their GEMMs with fragments in registers. Sums are fp32.
#pragma once

#include "kernels/device/lane_sums.cuh"
#include "kernels/tile/fragment.hpp"

namespace dnamamba::kernels::cuda {

using Op = Operand<1>;
using ChunkFragments = MmaFragment[kSubChunks];

inline constexpr int kCore = 8;  // the side of the matrices that tensor cores read from shared memory

DNAMAMBA_INLINE int thread_index() { return static_cast<int>(threadIdx.x); }
// The shuffle tells the compiler that all lanes agree.
DNAMAMBA_INLINE int warp_index() { return __shfl_sync(kAllLanes, thread_index() / kWarp, 0); }

template <class T>
DNAMAMBA_INLINE auto gather(const T* values, const auto& indices) {
  return map([&](int index) { return values[index]; }, indices);
}

// A lane's four columns, from four adjacent floats of that sub-chunk's 16.
DNAMAMBA_INLINE PerColumn columns_at(const float* values, int sub_chunk) {
  const auto four = load_pack<kOwnColumns>(values + sub_chunk * kSubChunkRows + 4 * lane_column());
  return {{{four[0], four[1], four[2], four[3]}}};
}

// Multiplies x by a PerRow or a PerColumn. It works in bf16, which takes a fifth of the instructions.
template <class Factors>
DNAMAMBA_INLINE Op scaled(const Op& x, const Factors& by) {
  Op result;
  Count<4>{}.each([&](int i) {
    const int r = i / 2, half = i % 2;
    const uint32_t pair = bf16_pair(Extent<Factors>::pick(by, r, 2 * half), Extent<Factors>::pick(by, r, 2 * half + 1));
    asm("fma.rn.bf16x2 %0, %1, %2, %3;"
        : "=r"(result.pairs[0][r][half])
        : "r"(x.pairs[0][r][half]), "r"(pair), "r"(0x80008000U));
  });
  return result;
}

// That many elements of an array, from `first` on.
template <int Size, class T>
DNAMAMBA_INLINE auto& part_of(T* array, int first) {
  return *reinterpret_cast<T(*)[Size]>(array + first);
}

DNAMAMBA_INLINE uint32_t shared_address(const void* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

// Starts a cp.async of 16 bytes to shared memory. Those past `bytes` become zeros.
DNAMAMBA_INLINE void begin_part_copy(void* to, const void* from, int bytes) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)), "l"(from), "r"(bytes)
               : "memory");
}

DNAMAMBA_INLINE void begin_copy(void* to, const void* from, bool present = true) {
  begin_part_copy(to, from, present ? 16 : 0);
}

// Commits the copies begun since the last call as a group. end_copies waits for all but the latest `Running` groups.
DNAMAMBA_INLINE void group_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int Running = 0>
DNAMAMBA_INLINE void end_copies() {
  group_copies();
  asm volatile("cp.async.wait_group %0;" ::"n"(Running) : "memory");
  __syncwarp();
}

// mma takes its A (left) and B (right) operands' registers in different orders. Naming the use saves moving them.
enum class Factor : uint8_t { left, right };

// A tile of Rows × Columns fragments of bf16. A warp must synchronise between putting a fragment and getting it.
//
// It is stored as 8 × 8 core matrices, unless it is `Swizzled`. Then it is in panels of 64 columns with wgmma's
// 128-byte swizzle. Asynchronous copies fill those faster, as a row's 128 bytes stay together.
template <int Rows, int Columns = kSubChunks, bool Swizzled = false>
struct alignas(Swizzled ? 1024 : 128) SharedTile {
  static constexpr int kCoreBytes = 128, kPanelBytes = Rows * kTile * kCoreBytes;

  uint32_t cores[2 * Rows][2 * Columns][kWarp];

  // The offset in bytes of a word of eight adjacent values.
  static DNAMAMBA_INLINE int offset_of(int core_row, int row, int word) {
    if constexpr (Swizzled)
      return word / kCore * kPanelBytes + (core_row * kCore + row) * kCoreBytes + (word % kCore ^ row) * 16;
    return (core_row * 2 * Columns + word) * kCoreBytes + row * 16;
  }

  DNAMAMBA_INLINE void put(int row, int column, const Op& x) {
#if __CUDA_ARCH__ >= 900
    const uint4 words = x.words(0);
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1,%2,%3,%4};"
                 :
                 : "r"(address(row, column, lane() / kTile, lane() / kCore % 2)), "r"(words.x), "r"(words.y),
                   "r"(words.z), "r"(words.w)
                 : "memory");
#else
    Count<4>{}.each([&](int i) {
      *reinterpret_cast<uint32_t*>(at(row * kTile + i / 2 * kCore + lane_row(),
                                      column * kTile + i % 2 * kCore + 2 * lane_column())) = x.pairs[0][i / 2][i % 2];
    });
#endif
  }

  template <Factor For = Factor::right>
  [[nodiscard]] DNAMAMBA_INLINE Op get(int row, int column) const {
    return read<false, For>(row, column);
  }

  template <Factor For = Factor::right>
  [[nodiscard]] DNAMAMBA_INLINE Op transposed(int row, int column) const {
    return read<true, For>(row, column);
  }

  // Here the row and the column count single values.
  [[nodiscard]] DNAMAMBA_INLINE bf16* at(int row, int column) {
    return reinterpret_cast<bf16*>(reinterpret_cast<char*>(cores) +
                                   offset_of(row / kCore, row % kCore, column / kCore)) +
           column % kCore;
  }

 private:
  // The address of the lane's row in one of a fragment's four core matrices.
  [[nodiscard]] DNAMAMBA_INLINE uint32_t address(int row, int column, int lower, int right) const {
    if constexpr (Swizzled)
      return shared_address(cores) + offset_of(lower, lane() % kCore, 2 * column % kCore + right) +
             offset_of(2 * row, 0, 2 * column / kCore * kCore);
    return shared_address(cores) + offset_of(lower, lane() % kCore, right) + offset_of(2 * row, 0, 2 * column);
  }

  template <bool Transpose, Factor For>
  [[nodiscard]] DNAMAMBA_INLINE Op read(int row, int column) const {
    const int slow = lane() / kTile, fast = lane() / kCore % 2;
    const uint32_t from =
        Transpose == (For == Factor::left) ? address(row, column, slow, fast) : address(row, column, fast, slow);
    uint4 words;
#define DNAMAMBA_LOAD_CORES(option)                                                      \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" option ".shared.b16 {%0,%1,%2,%3}, [%4];" \
               : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)              \
               : "r"(from)                                                               \
               : "memory")
    if constexpr (Transpose) {  // NOLINT(bugprone-branch-clone): it cannot tell asm statements apart
      DNAMAMBA_LOAD_CORES(".trans");
    } else {
      DNAMAMBA_LOAD_CORES("");
    }
#undef DNAMAMBA_LOAD_CORES
    Op x;
    x.set_words(0, For == Factor::left ? uint4{words.x, words.z, words.y, words.w} : words);
    return x;
  }
};

// A barrier after which `multiply` may read what the block has put in its shared-memory tiles.
DNAMAMBA_INLINE void publish_shared_tiles() {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
  __syncthreads();
}

// The side of a shared-memory tile that is a GEMM's K.
enum class Over : uint8_t { rows, columns };

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#define DNAMAMBA_SUMS(x)                                                                              \
  "+f"((x).at[0][0]), "+f"((x).at[0][1]), "+f"((x).at[1][0]), "+f"((x).at[1][1]), "+f"((x).at[0][2]), \
      "+f"((x).at[0][3]), "+f"((x).at[1][2]), "+f"((x).at[1][3])
#define DNAMAMBA_FACTORS(x) \
  "r"((x).pairs[0][0][0]), "r"((x).pairs[0][1][0]), "r"((x).pairs[0][0][1]), "r"((x).pairs[0][1][1])

// Keeps the compiler from moving work on these registers in among the wgmma instructions.
template <int Sums>
DNAMAMBA_INLINE void pin(MmaFragment (&sums)[Sums]) {
  Count<Sums>{}.each([&](int i) { asm volatile("" : DNAMAMBA_SUMS(sums[i])); });
}

template <bool Transpose>
DNAMAMBA_INLINE void multiply_as_four_warps(const Op& left, uint64_t descriptor, MmaFragment (&sums)[8]) {
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 {"
      "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,"
      "%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,"
      "%42,%43,%44,%45,%46,%47,%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,"
      "%62,%63"
      "}, {%64,%65,%66,%67}, %68, 1, 1, 1, %69;"
      : DNAMAMBA_SUMS(sums[0]), DNAMAMBA_SUMS(sums[1]), DNAMAMBA_SUMS(sums[2]), DNAMAMBA_SUMS(sums[3]),
        DNAMAMBA_SUMS(sums[4]), DNAMAMBA_SUMS(sums[5]), DNAMAMBA_SUMS(sums[6]), DNAMAMBA_SUMS(sums[7])
      : DNAMAMBA_FACTORS(left), "l"(descriptor), "n"(int{Transpose}));
}

template <bool Transpose>
DNAMAMBA_INLINE void multiply_as_four_warps(const Op& left, uint64_t descriptor, MmaFragment (&sums)[5]) {
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n80k16.f32.bf16.bf16 {%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,"
      "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,%32,%33,%34,%35,%36,%37,%38,%39}, "
      "{%40,%41,%42,%43}, %44, 1, 1, 1, %45;"
      : DNAMAMBA_SUMS(sums[0]), DNAMAMBA_SUMS(sums[1]), DNAMAMBA_SUMS(sums[2]), DNAMAMBA_SUMS(sums[3]),
        DNAMAMBA_SUMS(sums[4])
      : DNAMAMBA_FACTORS(left), "l"(descriptor), "n"(int{Transpose}));
}

template <bool Transpose>
DNAMAMBA_INLINE void multiply_as_four_warps(const Op& left, uint64_t descriptor, MmaFragment (&sums)[4]) {
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n64k16.f32.bf16.bf16 {%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,"
      "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31}, {%32,%33,%34,%35}, %36, 1, 1, 1, %37;"
      : DNAMAMBA_SUMS(sums[0]), DNAMAMBA_SUMS(sums[1]), DNAMAMBA_SUMS(sums[2]), DNAMAMBA_SUMS(sums[3])
      : DNAMAMBA_FACTORS(left), "l"(descriptor), "n"(int{Transpose}));
}

template <bool Transpose>
DNAMAMBA_INLINE void multiply_as_four_warps(const Op& left, uint64_t descriptor, MmaFragment (&sums)[2]) {
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n32k16.f32.bf16.bf16 {%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15}, "
      "{%16,%17,%18,%19}, %20, 1, 1, 1, %21;"
      : DNAMAMBA_SUMS(sums[0]), DNAMAMBA_SUMS(sums[1])
      : DNAMAMBA_FACTORS(left), "l"(descriptor), "n"(int{Transpose}));
}
#endif

// Starts sums += left·tile, or over its columns left·tileᵀ, from the fragment (row, column) on.
// A warpgroup of four warps calls it together. On Hopper it is wgmma, so they share their reads of the tile.
template <Over Side, int KFragments, int Rows, int Columns, bool Swizzled, int Sums>
DNAMAMBA_INLINE void begin_product(const Op (&left)[KFragments], const SharedTile<Rows, Columns, Swizzled>& tile,
                                   MmaFragment (&sums)[Sums], int row = 0, int column = 0) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  // A descriptor has the address, the step between cores along the sum, and that across it, in units of 16 bytes.
  // For a swizzled tile the steps are between panels and between rows of cores, and a flag follows.
  using Tile = SharedTile<Rows, Columns, Swizzled>;
  constexpr uint64_t kDown = sizeof(tile.cores[0]) / 16, kRight = sizeof(tile.cores[0][0]) / 16;
  constexpr uint64_t kAlong = Swizzled ? Tile::kPanelBytes / 16 : (Side == Over::rows ? kDown : kRight);
  constexpr uint64_t kAcross = Swizzled ? kCore * kRight | 1U << 30U : kDown + kRight - kAlong;
  const uint32_t first =
      (shared_address(&tile) + Tile::offset_of(2 * row, 0, 2 * column)) % (1U << 18U) / 16 | kAlong << 16U;
  Count<KFragments>{}.each([&](int k) { asm volatile("" : : DNAMAMBA_FACTORS(left[k])); });
  pin(sums);
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  Count<KFragments>{}.each([&](int k) {
    const uint32_t skipped = Side == Over::rows ? Tile::offset_of(2 * k, 0, 0) : Tile::offset_of(0, 0, 2 * k);
    multiply_as_four_warps<Side == Over::rows>(left[k], kAcross << 32U | (first + skipped / 16), sums);
  });
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
#undef DNAMAMBA_SUMS
#undef DNAMAMBA_FACTORS
#else
  Count<KFragments>{}.each([&](int k) {
    Count<Sums>{}.each([&](int i) {
      add_dots(sums[i], left[k],
               Side == Over::rows ? tile.transposed(row + k, column + i) : tile.get(row + i, column + k));
    });
  });
#endif
}

// Waits until at most `Running` of the latest GEMMs still run.
template <int Running = 0, int Sums>
DNAMAMBA_INLINE void await_products([[maybe_unused]] MmaFragment (&sums)[Sums]) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Running) : "memory");
  pin(sums);
#endif
}

template <Over Side>
DNAMAMBA_INLINE void multiply(const auto& left, const auto& tile, auto& sums, int row = 0, int column = 0) {
  begin_product<Side>(left, tile, sums, row, column);
  await_products(sums);
}

// Sums over a warp's rows, for each column of four fragments.
class ColumnSums {
 public:
  DNAMAMBA_INLINE void add(int fragment, const MmaFragment& a, const MmaFragment& b) {
    Count<kOwnColumns>{}.each([&](int c) {
      float& sum = own_[c / 2][fragment * 2 + c % 2];
      sum = fmaf(a.at[1][c], b.at[1][c], fmaf(a.at[0][c], b.at[0][c], sum));
    });
  }

  // Calls body(fragment, c, sum) twice in each lane, where c is one of the lane's own four columns.
  DNAMAMBA_INLINE void share_out(const auto& body) {
    Count<2>{}.each([&](int half) {
      body(lane_row() / 2, 2 * half + lane_row() % 2, transposing_sum<2 * kSubChunks, 4>(own_[half]));
    });
  }

 private:
  float own_[2][2 * kSubChunks] = {};
};

}  // namespace dnamamba::kernels::cuda
