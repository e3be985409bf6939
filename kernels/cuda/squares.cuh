// Squares on a GPU: one warp holds each in the layout of mma's accumulators, and tensor cores multiply them.
// kernels/chunked/squares.hpp says what each function means.
//
// Lane 4g + c holds rows g and g + 8, and columns 2c, 2c + 1, 2c + 8 and 2c + 9. Loads put channels 4c to 4c + 3
// into those columns, so that they are one access. No sum over channels can tell.
#pragma once

#include "kernels/chunked/values.hpp"
#include "kernels/cuda/common.cuh"

namespace dnamamba::kernels::cuda {

DNAMAMBA_INLINE int lane() { return static_cast<int>(threadIdx.x % kWarp); }
DNAMAMBA_INLINE int lane_row() { return lane() / 4; }
DNAMAMBA_INLINE int lane_column() { return lane() % 4; }

DNAMAMBA_INLINE RowIndex row_index() { return {{{lane_row()}, {lane_row() | 8}}}; }

DNAMAMBA_INLINE ColumnIndex column_index() {
  const int first = 2 * lane_column();
  return {{{first, first | 1, first | 8, first | 9}}};
}

DNAMAMBA_INLINE RowIndex row_channel() {
  const int first = lane_row() / 2 * 4 + lane_row() % 2;
  return {{{first}, {first + 2}}};
}

DNAMAMBA_INLINE float add_lane(float value, int distance) {
  return value + __shfl_xor_sync(kAllLanes, value, distance);
}

template <int R>
DNAMAMBA_INLINE Values<float, R, 1> row_sums(const Values<float, R, kOwnColumns>& x) {
  Values<float, R, 1> sums;
#pragma unroll
  for (int r = 0; r < R; ++r)
    sums.at[r][0] = add_lane(add_lane((x.at[r][0] + x.at[r][1]) + (x.at[r][2] + x.at[r][3]), 1), 2);
  return sums;
}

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
  return map([](float value) { return rsqrtf(value); }, x);
}

DNAMAMBA_INLINE PerRow inverse(const PerRow& x) {
  return map([](float value) { return __fdividef(1, value); }, x);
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
DNAMAMBA_INLINE T* own_channels(const View<T>& view, int r, int square) {
  return view.first + (view.offsets.at[r][0] + 4 * lane_column()) + square * kTile;
}

template <class T>
DNAMAMBA_INLINE Square load(const View<T>& view, int square) {
  Square x;
#pragma unroll
  for (int r = 0; r < kOwnRows; ++r) {
    Pack<std::remove_const_t<T>, kOwnColumns> pack{};
    if (view.offsets.at[r][0] >= 0) pack = load_pack<kOwnColumns>(own_channels(view, r, square));
#pragma unroll
    for (int c = 0; c < kOwnColumns; ++c) x.at[r][c] = pack[c];
  }
  return x;
}

template <class T>
DNAMAMBA_INLINE void store(const View<T>& view, int square, const Square& x) {
#pragma unroll
  for (int r = 0; r < kOwnRows; ++r) {
    const float (&row)[kOwnColumns] = x.at[r];
    Pack<T, kOwnColumns> pack;
    if constexpr (std::is_same_v<T, float>) {
      pack = {{row[0], row[1], row[2], row[3]}};
    } else {
      pack = {{bf16_pair(row[0], row[1]), bf16_pair(row[2], row[3])}};
    }
    if (view.offsets.at[r][0] >= 0) store_pack(own_channels(view, r, square), pack);
  }
}

template <class T>
DNAMAMBA_INLINE PerRow load_column(const View<T>& view) {
  return map([&](int offset) { return offset >= 0 ? static_cast<float>(view.first[offset]) : 0.F; }, view.offsets);
}

template <class T>
DNAMAMBA_INLINE void store_column(const View<T>& view, const PerRow& x) {
#pragma unroll
  for (int r = 0; r < kOwnRows; ++r) {
    const int offset = view.offsets.at[r][0];
    if (offset >= 0 && lane_column() == 0) view.first[offset] = static_cast<T>(x.at[r][0]);
  }
}

DNAMAMBA_INLINE void prefetch_sector(const void* address) { asm volatile("prefetch.global.L2 [%0];" : : "l"(address)); }

template <class T>
DNAMAMBA_INLINE void prefetch(const View<T>& view, int columns) {
#ifndef NO_PREFETCH
  constexpr int kSector = 32 / sizeof(T);
#pragma unroll 1
  for (int column = lane_column() * kSector; column < columns; column += 4 * kSector) {
#pragma unroll
    for (int r = 0; r < kOwnRows; ++r) {
      if (view.offsets.at[r][0] >= 0) prefetch_sector(view.first + (view.offsets.at[r][0] + column));
    }
  }
#endif
}

DNAMAMBA_INLINE void prefetch(const float* first, int floats) {
#ifndef NO_PREFETCH
  constexpr int kStep = 16;
#pragma unroll 1
  for (int at = lane() * kStep; at < floats; at += kWarp * kStep) prefetch_sector(first + at);
#endif
}

// The sum of that many bf16 terms, each holding the next 8 bits.
template <int Terms>
struct Operand {
  static constexpr int kFloats = Terms * kSquareFloats / 2;

  uint32_t pairs[Terms][kOwnRows][2];

  Operand() = default;

  DNAMAMBA_INLINE explicit Operand(Square x) {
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

  [[nodiscard]] DNAMAMBA_INLINE Square values() const {
    Square sum = term_values(Terms - 1);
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

  DNAMAMBA_INLINE void write(float* to) const {
#pragma unroll
    for (int term = 0; term < Terms; ++term) {
      const auto& p = pairs[term];
      reinterpret_cast<uint4*>(to)[term * kWarp + lane()] = {p[0][0], p[0][1], p[1][0], p[1][1]};
    }
  }

  static DNAMAMBA_INLINE Operand read(const float* from) {
    Operand result;
#pragma unroll
    for (int term = 0; term < Terms; ++term) {
      const uint4 words = reinterpret_cast<const uint4*>(from)[term * kWarp + lane()];
      auto& p = result.pairs[term];
      p[0][0] = words.x, p[0][1] = words.y, p[1][0] = words.z, p[1][1] = words.w;
    }
    return result;
  }

 private:
  [[nodiscard]] DNAMAMBA_INLINE Square term_values(int term) const {
    Square x;
#pragma unroll
    for (int r = 0; r < kOwnRows; ++r) {
      const Pack<bf16, kOwnColumns> pack{{pairs[term][r][0], pairs[term][r][1]}};
#pragma unroll
      for (int c = 0; c < kOwnColumns; ++c) x.at[r][c] = pack[c];
    }
    return x;
  }
};

DNAMAMBA_INLINE void multiply_terms(Square& sum, const uint32_t (&a)[2][2], const uint32_t (&b)[2][2]) {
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
DNAMAMBA_INLINE void add_dots(Square& sum, const Operand<A>& a, const Operand<B>& b) {
#pragma unroll
  for (int order = (A > B ? A : B) - 1; order >= 0; --order) {
#pragma unroll
    for (int term = 0; term < A; ++term) {
      if (order - term >= 0 && order - term < B) multiply_terms(sum, a.pairs[term], b.pairs[order - term]);
    }
  }
}

struct Shelf {
  float* first;

  [[nodiscard]] DNAMAMBA_INLINE Square get(int index) const {
    const float4 left = place(index)[0], right = place(index)[kWarp];
    return {{{left.x, left.y, right.x, right.y}, {left.z, left.w, right.z, right.w}}};
  }

  DNAMAMBA_INLINE void put(int index, const Square& x) const {
    place(index)[0] = {x.at[0][0], x.at[0][1], x.at[1][0], x.at[1][1]};
    place(index)[kWarp] = {x.at[0][2], x.at[0][3], x.at[1][2], x.at[1][3]};
  }

 private:
  [[nodiscard]] DNAMAMBA_INLINE float4* place(int index) const {
    return reinterpret_cast<float4*>(first) + lane() + index * (2 * kWarp);
  }
};

// A block is one warp. Tasks of the sizes that we tune for keep their shelf in shared memory.
template <class Task>
__global__ void __launch_bounds__(kWarp, Task::kResidentWarps) tuned_tasks(const __grid_constant__ Task task) {
  extern __shared__ float4 shared_shelf[];
  task(blockIdx.x, Shelf{reinterpret_cast<float*>(shared_shelf)});
}

template <class Task>
__global__ void __launch_bounds__(kWarp)
    any_tasks(const __grid_constant__ Task task, int64_t count, float* shelves, int64_t shelf_floats) {
  for (int64_t index = blockIdx.x; index < count; index += gridDim.x) {
    task(index, Shelf{shelves + blockIdx.x * shelf_floats});
  }
}

template <class Task>
void run_tasks(const Task& task, int64_t count, int64_t shelf_squares, const Launch& launch) {
  const int64_t shelf_floats = shelf_squares * kSquareFloats;
  if constexpr (Task::kTuned) {
    start(tuned_tasks<Task>, count, kWarp, shelf_floats, launch, task);
  } else {
    constexpr int64_t kMostBlocks = 2048;
    const int64_t blocks = std::min(count, kMostBlocks);
    start(any_tasks<Task>, blocks, kWarp, 0, launch, task, count, launch.scratch(blocks * shelf_floats), shelf_floats);
  }
}

}  // namespace dnamamba::kernels::cuda
