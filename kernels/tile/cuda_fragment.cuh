// Fragments on a GPU: one warp holds each in the layout of mma's accumulators, and tensor cores multiply them.
// kernels/tile/fragment.hpp says what each function means.
//
// Lane 4g + c holds rows g and g + 8, and columns 2c, 2c + 1, 2c + 8 and 2c + 9. Loads put channels 4c to 4c + 3
// into those columns, so that they are one access. That permutation changes no sum over channels.
#pragma once

#include <algorithm>

#include "kernels/device/cuda_common.cuh"
#include "kernels/tile/values.hpp"

namespace dnamamba::kernels::cuda {

DNAMAMBA_INLINE int lane() { return static_cast<int>(threadIdx.x % kWarp); }
DNAMAMBA_INLINE int lane_row() { return lane() / 4; }
DNAMAMBA_INLINE int lane_column() { return lane() % 4; }

// A streaming store, for data that is read once, much later. clang-tidy's headers lack __stcs.
DNAMAMBA_INLINE void store_streaming(uint4* to, uint4 x) {
  asm("st.global.cs.v4.u32 [%0], {%1,%2,%3,%4};" ::"l"(to), "r"(x.x), "r"(x.y), "r"(x.z), "r"(x.w) : "memory");
}

DNAMAMBA_INLINE RowIndex row_index() { return {{{lane_row()}, {lane_row() | 8}}}; }

DNAMAMBA_INLINE ColumnIndex column_index() {
  const int first = 2 * lane_column();
  return {{{first, first | 1, first | 8, first | 9}}};
}

DNAMAMBA_INLINE RowIndex row_channel() {
  const int first = lane_row() / 2 * 4 + lane_row() % 2;
  return {{{first}, {first + 2}}};
}

template <int R>
DNAMAMBA_INLINE Values<float, R, 1> row_sums(const Values<float, R, kOwnColumns>& x) {
  Values<float, R, 1> sums;
#pragma unroll
  for (int r = 0; r < R; ++r)
    sums.at[r][0] = add_lane(add_lane((x.at[r][0] + x.at[r][1]) + (x.at[r][2] + x.at[r][3]), 1), 2);
  return sums;
}

// Each lane keeps a partial sum, and only sums() shuffles.
class RowDots {
 public:
  DNAMAMBA_INLINE void add(const MmaFragment& a, const MmaFragment& b) {
#pragma unroll
    for (int r = 0; r < kOwnRows; ++r) {
#pragma unroll
      for (int c = 0; c < kOwnColumns; ++c) own_.at[r][0] += a.at[r][c] * b.at[r][c];
    }
  }

  [[nodiscard]] DNAMAMBA_INLINE PerRow lanes_part() const { return own_; }
  [[nodiscard]] DNAMAMBA_INLINE PerRow sums() const {
    return map([](float own) { return add_lane(add_lane(own, 1), 2); }, own_);
  }

 private:
  PerRow own_{};
};

template <int C>
DNAMAMBA_INLINE Values<float, kOwnRows, C> fold_rows(Values<float, kOwnRows, C> x, int period) {
  if (period == kTile) return x;
#pragma unroll
  for (int c = 0; c < C; ++c) {
    float sum = x.at[0][c] + x.at[1][c];
#pragma unroll
    for (int rows = 4; rows > 0; rows /= 2) {
      if (rows >= period) sum = add_lane(sum, 4 * rows);
    }
    x.at[0][c] = x.at[1][c] = sum;
  }
  return x;
}

DNAMAMBA_INLINE PerColumn as_columns(const PerRow& x) {
  PerColumn result;
#pragma unroll
  for (int c = 0; c < kOwnColumns; ++c) {
    result.at[0][c] = __shfl_sync(kAllLanes, x.at[c / 2][0], 4 * (2 * lane_column() + c % 2));
  }
  return result;
}

DNAMAMBA_INLINE PerRow as_rows(const PerColumn& x) {
  const bool odd = lane_row() % 2 == 1;
  const int source = 4 * lane_row() + lane_row() / 2;
  return {{{__shfl_sync(kAllLanes, odd ? x.at[0][1] : x.at[0][0], source)},
           {__shfl_sync(kAllLanes, odd ? x.at[0][3] : x.at[0][2], source)}}};
}

DNAMAMBA_INLINE auto exp2_of(const auto& x) {
  return map([](float value) { return fast_exp2(value); }, x);
}

DNAMAMBA_INLINE float exp_of(float x) { return fast_exp2(kLog2E * x); }

template <int R, int C>
DNAMAMBA_INLINE Values<float, R, C> exp_of(const Values<float, R, C>& x) {
  return map([](float value) { return exp_of(value); }, x);
}

template <int R, int C>
DNAMAMBA_INLINE Values<float, R, C> sigmoid(const Values<float, R, C>& x) {
  return map([](float value) { return sigmoid(value); }, x);
}

DNAMAMBA_INLINE PerRow softplus(const PerRow& x) {
  return map([](float value) { return softplus(value); }, x);
}

DNAMAMBA_INLINE PerRow inverse_root(const PerRow& x) {
  return map([](float value) { return fast_inverse_root(value); }, x);
}

DNAMAMBA_INLINE PerRow inverse(const PerRow& x) {
  return map([](float value) { return fast_inverse(value); }, x);
}

template <int Terms>
DNAMAMBA_INLINE MmaFragment tanh_of(const MmaFragment& x) {
  return map([](float value) { return Terms == 1 ? fast_tanh(value) : 2 * sigmoid(2 * value) - 1; }, x);
}

template <int Terms, int R, int C>
DNAMAMBA_INLINE void cos_and_sin(const Values<float, R, C>& half_turns, Values<float, R, C>& cos,
                                 Values<float, R, C>& sin) {
#pragma unroll
  for (int r = 0; r < R; ++r) {
#pragma unroll
    for (int c = 0; c < C; ++c) {
      if constexpr (Terms == 1) {
        __sincosf(std::numbers::pi_v<float> * half_turns.at[r][c], &sin.at[r][c], &cos.at[r][c]);
      } else {
        sincospif(half_turns.at[r][c], &sin.at[r][c], &cos.at[r][c]);
      }
    }
  }
}

template <class T>
DNAMAMBA_INLINE T* address_of(const View<T>& view, int row, int column) {
  return Strided<T>(view.data + column, view.stride).at_any_row(row);
}

template <class T>
DNAMAMBA_INLINE T* own_channels(const View<T>& view, int r, int fragment) {
  return address_of(view, view.rows.at[r][0], view.columns.at[r][0] + 4 * lane_column()) + fragment * kTile;
}

template <class T>
struct Fetched {
  Pack<T, kOwnColumns> rows[kOwnRows];

  [[nodiscard]] DNAMAMBA_INLINE MmaFragment values() const {
    MmaFragment x;
#pragma unroll
    for (int r = 0; r < kOwnRows; ++r) {
#pragma unroll
      for (int c = 0; c < kOwnColumns; ++c) x.at[r][c] = rows[r][c];
    }
    return x;
  }
};

// Assembly keeps these accesses predicated. The compiler would branch around them, and move nothing past a branch.
// No kernel reads through a View what it has written.
#define DNAMAMBA_IF_PRESENT(row, instruction) "{.reg .pred p; setp.ge.s32 p, " row ", 0; @p " instruction ";}"

DNAMAMBA_INLINE void read_if_present(int row, const bf16* from, Pack<bf16, kOwnColumns>& to) {
  asm volatile(DNAMAMBA_IF_PRESENT("%2", "ld.global.nc.L2::128B.v2.b32 {%0,%1}, [%3]")
               : "+r"(to.pairs[0]), "+r"(to.pairs[1])
               : "r"(row), "l"(from));
}

DNAMAMBA_INLINE void read_if_present(int row, const float* from, Pack<float, kOwnColumns>& to) {
  asm volatile(DNAMAMBA_IF_PRESENT("%4", "ld.global.nc.v4.f32 {%0,%1,%2,%3}, [%5]")
               : "+f"(to.values[0]), "+f"(to.values[1]), "+f"(to.values[2]), "+f"(to.values[3])
               : "r"(row), "l"(from));
}

DNAMAMBA_INLINE float read_if_present(int row, const bf16* from) {
  uint32_t bits = 0;
  asm volatile(DNAMAMBA_IF_PRESENT("%1", "ld.global.nc.u16 %0, [%2]") : "+r"(bits) : "r"(row), "l"(from));
  return __uint_as_float(bits << 16U);
}

DNAMAMBA_INLINE float read_if_present(int row, const float* from) { return row >= 0 ? __ldg(from) : 0; }

DNAMAMBA_INLINE void write_if_present(int row, bf16* to, const float (&x)[kOwnColumns]) {
  asm volatile(DNAMAMBA_IF_PRESENT("%0", "st.global.v2.b32 [%1], {%2,%3}")
               :
               : "r"(row), "l"(to), "r"(bf16_pair(x[0], x[1])), "r"(bf16_pair(x[2], x[3])));
}

DNAMAMBA_INLINE void write_if_present(int row, float* to, const float (&x)[kOwnColumns]) {
  asm volatile(DNAMAMBA_IF_PRESENT("%0", "st.global.v4.f32 [%1], {%2,%3,%4,%5}")
               :
               : "r"(row), "l"(to), "f"(x[0]), "f"(x[1]), "f"(x[2]), "f"(x[3]));
}

DNAMAMBA_INLINE void write_if_present(int row, bf16* to, float x) {
  asm volatile(DNAMAMBA_IF_PRESENT("%0", "st.global.u16 [%1], %2") : : "r"(row), "l"(to), "r"(bf16_pair(x, 0)));
}

DNAMAMBA_INLINE void write_if_present(int row, float* to, float x) {
  if (row >= 0) *to = x;
}

DNAMAMBA_INLINE void prefetch_if_present(int row, const void* address) {
  asm volatile(DNAMAMBA_IF_PRESENT("%0", "prefetch.global.L2 [%1]") : : "r"(row), "l"(address));
}

// These wide accesses move two fragments at once, eight adjacent channels to a lane, which halves the cache accesses.
DNAMAMBA_INLINE void read_if_present(int row, const bf16* from, Pack<bf16, kOwnColumns>& first,
                                     Pack<bf16, kOwnColumns>& second) {
  asm volatile(DNAMAMBA_IF_PRESENT("%4", "ld.global.nc.L2::128B.v4.b32 {%0,%1,%2,%3}, [%5]")
               : "+r"(first.pairs[0]), "+r"(first.pairs[1]), "+r"(second.pairs[0]), "+r"(second.pairs[1])
               : "r"(row), "l"(from));
}

DNAMAMBA_INLINE void write_if_present(int row, bf16* to, const float (&first)[kOwnColumns],
                                      const float (&second)[kOwnColumns]) {
  asm volatile(DNAMAMBA_IF_PRESENT("%0", "st.global.v4.b32 [%1], {%2,%3,%4,%5}")
               :
               : "r"(row), "l"(to), "r"(bf16_pair(first[0], first[1])), "r"(bf16_pair(first[2], first[3])),
                 "r"(bf16_pair(second[0], second[1])), "r"(bf16_pair(second[2], second[3])));
}
#undef DNAMAMBA_IF_PRESENT

template <class T>
DNAMAMBA_INLINE auto fetch(const View<T>& view, int fragment) {
  Fetched<std::remove_const_t<T>> x{};
#pragma unroll
  for (int r = 0; r < kOwnRows; ++r) read_if_present(view.rows.at[r][0], own_channels(view, r, fragment), x.rows[r]);
  return x;
}

template <class T>
DNAMAMBA_INLINE MmaFragment load(const View<T>& view, int fragment) {
  return fetch(view, fragment).values();
}

DNAMAMBA_INLINE PerColumn load_row(const float* first, int fragment) {
  Pack<float, kOwnColumns> pack{};
  read_if_present(0, first + 4 * lane_column() + fragment * kTile, pack);
  return {{{pack[0], pack[1], pack[2], pack[3]}}};
}

template <class T>
DNAMAMBA_INLINE void store(const View<T>& view, int fragment, const MmaFragment& x) {
#pragma unroll
  for (int r = 0; r < kOwnRows; ++r) write_if_present(view.rows.at[r][0], own_channels(view, r, fragment), x.at[r]);
}

// Two fragments, from an even one on.
DNAMAMBA_INLINE void store_wide(const View<bf16>& view, int fragment, const MmaFragment& first,
                                const MmaFragment& second) {
#pragma unroll
  for (int r = 0; r < kOwnRows; ++r) {
    bf16* to = address_of(view, view.rows.at[r][0], view.columns.at[r][0] + 8 * lane_column()) + fragment * kTile;
    write_if_present(view.rows.at[r][0], to, first.at[r], second.at[r]);
  }
}

template <class T>
DNAMAMBA_INLINE PerRow load_column(const View<T>& view) {
  return map([&](int row, int column) { return read_if_present(row, address_of(view, row, column)); }, view.rows,
             view.columns);
}

// Neighbouring lanes take a row each.
template <class X>
DNAMAMBA_INLINE X lanes_row(const Values<X, kOwnRows, 1>& x) {
  return lane() % 2 == 0 ? x.at[0][0] : x.at[1][0];
}

// Two lanes write each value, so that the two may also stand for different heads.
template <class T>
DNAMAMBA_INLINE void store_column(const View<T>& view, const PerRow& x) {
  const int row = lanes_row(view.rows);
  write_if_present(row, address_of(view, row, lanes_row(view.columns)), lanes_row(x));
}

inline constexpr int kPrefetchBytes = 64;

template <class T>
DNAMAMBA_INLINE void prefetch(const View<T>& view) {
  const int row = lanes_row(view.rows);
  prefetch_if_present(
      row, address_of(view, row, lanes_row(view.columns) + lane_column() / 2 * int{kPrefetchBytes / sizeof(T)}));
}

DNAMAMBA_INLINE void prefetch(const float* first, int floats) {
  constexpr int kEach = kPrefetchBytes / sizeof(float);
  for (int done = 0; done < floats; done += kWarp * kEach)
    prefetch_if_present(floats - 1 - done - lane() * kEach, first + lane() * kEach + done);
}

// A fragment split into a sum of `Terms` bf16 fragments, each holding the next 8 bits of the mantissa.
template <int Terms>
struct Operand {
  static constexpr int kFloats = Terms * kFragmentFloats / 2;

  uint32_t pairs[Terms][kOwnRows][2];

  Operand() = default;

  DNAMAMBA_INLINE explicit Operand(MmaFragment x) {
#pragma unroll
    for (int term = 0; term < Terms; ++term) {
#pragma unroll
      for (int r = 0; r < kOwnRows; ++r) {
        pairs[term][r][0] = bf16_pair(x.at[r][0], x.at[r][1]);
        pairs[term][r][1] = bf16_pair(x.at[r][2], x.at[r][3]);
      }
      x = x - term_values(term);
    }
  }

  DNAMAMBA_INLINE explicit Operand(const Fetched<float>& x) : Operand(x.values()) {}

  DNAMAMBA_INLINE explicit Operand(const Fetched<bf16>& x)
      : pairs{{{x.rows[0].pairs[0], x.rows[0].pairs[1]}, {x.rows[1].pairs[0], x.rows[1].pairs[1]}}} {}

  [[nodiscard]] DNAMAMBA_INLINE MmaFragment values() const {
    MmaFragment sum = term_values(Terms - 1);
#pragma unroll
    for (int term = Terms - 2; term >= 0; --term) sum += term_values(term);
    return sum;
  }

  [[nodiscard]] DNAMAMBA_INLINE Operand transposed() const {
    Operand result;
#pragma unroll
    for (int term = 0; term < Terms; ++term) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;"
                     : "=r"(result.pairs[term][i / 2][i % 2])
                     : "r"(pairs[term][i % 2][i / 2]));
      }
    }
    return result;
  }

  [[nodiscard]] DNAMAMBA_INLINE Operand negated() const {
    Operand result;
#pragma unroll
    for (int i = 0; i < 4 * Terms; ++i)
      result.pairs[i / 4][i / 2 % 2][i % 2] = pairs[i / 4][i / 2 % 2][i % 2] ^ 0x80008000U;
    return result;
  }

  [[nodiscard]] DNAMAMBA_INLINE uint4 words(int term) const {
    const auto& p = pairs[term];
    return {p[0][0], p[0][1], p[1][0], p[1][1]};
  }

  DNAMAMBA_INLINE void set_words(int term, const uint4& all) {
    auto& p = pairs[term];
    p[0][0] = all.x, p[0][1] = all.y, p[1][0] = all.z, p[1][1] = all.w;
  }

  DNAMAMBA_INLINE void write(float* to) const {
#pragma unroll
    for (int term = 0; term < Terms; ++term)
      store_streaming(reinterpret_cast<uint4*>(to) + lane() + term * kWarp, words(term));
  }

  static DNAMAMBA_INLINE Operand read(const float* from) {
    Operand result;
#pragma unroll
    for (int term = 0; term < Terms; ++term)
      result.set_words(term, __ldg(reinterpret_cast<const uint4*>(from) + lane() + term * kWarp));
    return result;
  }

 private:
  [[nodiscard]] DNAMAMBA_INLINE MmaFragment term_values(int term) const {
    const auto& p = pairs[term];
    return Fetched<bf16>{{{{p[0][0], p[0][1]}}, {{p[1][0], p[1][1]}}}}.values();
  }
};

DNAMAMBA_INLINE void multiply_terms(MmaFragment& sum, const uint32_t (&a)[2][2], const uint32_t (&b)[2][2]) {
#pragma unroll
  for (int c = 0; c < kOwnColumns; c += 2) {
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(sum.at[0][c]), "+f"(sum.at[0][c + 1]), "+f"(sum.at[1][c]), "+f"(sum.at[1][c + 1])
        : "r"(a[0][0]), "r"(a[1][0]), "r"(a[0][1]), "r"(a[1][1]), "r"(b[c / 2][0]), "r"(b[c / 2][1]));
  }
}

// The smallest products come first, and those below the operands' own precision are left out.
template <int A, int B>
DNAMAMBA_INLINE void add_dots(MmaFragment& sum, const Operand<A>& a, const Operand<B>& b) {
#pragma unroll
  for (int order = (A > B ? A : B) - 1; order >= 0; --order) {
#pragma unroll
    for (int term = 0; term < A; ++term) {
      if (order - term >= 0 && order - term < B) multiply_terms(sum, a.pairs[term], b.pairs[order - term]);
    }
  }
}

struct Scratch {
  float* first;

  [[nodiscard]] DNAMAMBA_INLINE MmaFragment get(int index) const {
    const float4 left = place(index)[0], right = place(index)[kWarp];
    return {{{left.x, left.y, right.x, right.y}, {left.z, left.w, right.z, right.w}}};
  }

  DNAMAMBA_INLINE void put(int index, const MmaFragment& x) const {
    place(index)[0] = {x.at[0][0], x.at[0][1], x.at[1][0], x.at[1][1]};
    place(index)[kWarp] = {x.at[0][2], x.at[0][3], x.at[1][2], x.at[1][3]};
  }

 private:
  [[nodiscard]] DNAMAMBA_INLINE float4* place(int index) const {
    return reinterpret_cast<float4*>(first) + lane() + index * (2 * kWarp);
  }
};

template <int Fragments>
class RegisterScratch {
 public:
  [[nodiscard]] DNAMAMBA_INLINE MmaFragment get(int index) const { return fragments_[index]; }
  DNAMAMBA_INLINE void put(int index, const MmaFragment& x) const { fragments_[index] = x; }

 private:
  mutable MmaFragment fragments_[Fragments];
};

// Only data-centre GPUs hold 32 blocks on a multiprocessor.
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
inline constexpr int kMostResidentBlocks = 32;
#else
inline constexpr int kMostResidentBlocks = 16;
#endif

template <class Task>
inline constexpr int kTaskBlocks = std::min(kMostResidentBlocks, Task::kHome.resident_warps / Task::kHome.block_warps);

template <class Task>
__global__ void __launch_bounds__(kWarp* Task::kHome.block_warps, kTaskBlocks<Task>)
    tuned_tasks(const __grid_constant__ Task task, int64_t count, int scratch_floats) {
  constexpr int kBlockWarps = Task::kHome.block_warps;
  // The shuffle tells the compiler that all lanes agree.
  const int warp = kBlockWarps == 1 ? 0 : __shfl_sync(kAllLanes, static_cast<int>(threadIdx.x) / kWarp, 0);
  const int64_t index = int64_t{blockIdx.x} * kBlockWarps + warp;
  if (index >= count) return;
  if constexpr (Task::kHome.place == Home::kRegisters) {
    task(index, RegisterScratch<Task::kHome.fragments>());
  } else {
    extern __shared__ float4 shared_scratch[];
    task(index, Scratch{reinterpret_cast<float*>(shared_scratch) + warp * scratch_floats});
  }
}

template <class Task>
__global__ void __launch_bounds__(kWarp)
    any_tasks(const __grid_constant__ Task task, int64_t count, float* all_scratch, int64_t scratch_floats) {
  for (int64_t index = blockIdx.x; index < count; index += gridDim.x) {
    task(index, Scratch{all_scratch + blockIdx.x * scratch_floats});
  }
}

template <class Task>
void run_tasks(const Task& task, int64_t count, int64_t scratch_fragments, const Launch& launch) {
  const int64_t scratch_floats = Task::kHome.place == Home::kRegisters ? 0 : scratch_fragments * kFragmentFloats;
  if constexpr (Task::kHome.place == Home::kDeviceMemory) {
    constexpr int64_t kMostBlocks = 2048;
    const int64_t blocks = std::min(count, kMostBlocks);
    start(any_tasks<Task>, blocks, kWarp, 0, launch, task, count, launch.scratch(blocks * scratch_floats),
          scratch_floats);
  } else {
    constexpr int kBlockWarps = Task::kHome.block_warps;
    start(tuned_tasks<Task>, blocks_for(count, kBlockWarps), kBlockWarps * kWarp, kBlockWarps * scratch_floats, launch,
          task, count, static_cast<int>(scratch_floats));
  }
}

}  // namespace dnamamba::kernels::cuda
