// Fragments of 16 × 16 values, and arithmetic on them that broadcasts as NumPy's does.
// A fragment is spread over the 32 threads of a GPU's warp; a CPU thread owns all of it.
#pragma once

#include <algorithm>
#include <limits>
#include <stdexcept>
#include <type_traits>

#include "kernels/device/portable.hpp"
#include "kernels/packing.hpp"

namespace dnamamba::kernels::DNAMAMBA_BACK_END {

#ifdef __CUDACC__
inline constexpr int kOwnRows = 2, kOwnColumns = 4;
#else
inline constexpr int kOwnRows = kTile, kOwnColumns = kTile;
#endif

inline constexpr int kFragmentFloats = kTile * kTile;

template <class T, int R, int C>
struct Values {
  T at[R][C];
};

using MmaFragment = Values<float, kOwnRows, kOwnColumns>;
using PerRow = Values<float, kOwnRows, 1>;
using PerColumn = Values<float, 1, kOwnColumns>;
using RowIndex = Values<int, kOwnRows, 1>;
using ColumnIndex = Values<int, 1, kOwnColumns>;

// Sixteen rows of an array, each from a column of its own. A negative row is absent: it reads as zeros and takes
// no writes.
template <class T>
struct View {
  T* data;
  int stride;
  RowIndex rows, columns;
};

// A View's rows are ints, and may reach a few fragments past the end.
inline void check_row_count(int64_t rows) {
  if (rows > std::numeric_limits<int>::max() - 4 * kTile) throw std::length_error("a batch has too many rows");
}

template <class T>
struct Extent {
  static constexpr int kRows = 0, kColumns = 0;
  static DNAMAMBA_INLINE T pick(T scalar, int /*row*/, int /*column*/) { return scalar; }
};

template <class T, int R, int C>
struct Extent<Values<T, R, C>> {
  static constexpr int kRows = R, kColumns = C;
  static DNAMAMBA_INLINE T pick(const Values<T, R, C>& values, int row, int column) {
    return values.at[R == 1 ? 0 : row][C == 1 ? 0 : column];
  }
};

template <class... Arguments>
inline constexpr int kRowsOf = std::max({Extent<Arguments>::kRows...});
template <class... Arguments>
inline constexpr int kColumnsOf = std::max({Extent<Arguments>::kColumns...});
template <class... Arguments>
concept SomeValues = kRowsOf<Arguments...> > 0;

template <class Function, class... Arguments>
DNAMAMBA_INLINE auto map(const Function& function, const Arguments&... arguments) {
  constexpr int kRows = kRowsOf<Arguments...>, kColumns = kColumnsOf<Arguments...>;
  Values<decltype(function(Extent<Arguments>::pick(arguments, 0, 0)...)), kRows, kColumns> result;
  DNAMAMBA_UNROLLED
  for (int row = 0; row < kRows; ++row) {
    DNAMAMBA_UNROLLED
    for (int column = 0; column < kColumns; ++column) {
      result.at[row][column] = function(Extent<Arguments>::pick(arguments, row, column)...);
    }
  }
  return result;
}

// Truth values are ints, which vectorise beside floats as bools do not.
#define DNAMAMBA_ELEMENTWISE(symbol)                                       \
  template <class A, class B>                                              \
    requires SomeValues<A, B>                                              \
  DNAMAMBA_INLINE auto operator symbol(const A& left, const B& right) {    \
    return map([](auto a, auto b) { return +(a symbol b); }, left, right); \
  }
DNAMAMBA_ELEMENTWISE(+)
DNAMAMBA_ELEMENTWISE(-)
DNAMAMBA_ELEMENTWISE(*)
DNAMAMBA_ELEMENTWISE(/)
DNAMAMBA_ELEMENTWISE(&)
DNAMAMBA_ELEMENTWISE(^)
DNAMAMBA_ELEMENTWISE(<)
DNAMAMBA_ELEMENTWISE(<=)
#undef DNAMAMBA_ELEMENTWISE

template <class A, class B>
DNAMAMBA_INLINE auto equal(const A& left, const B& right) {
  return map([](int a, int b) { return +(a == b); }, left, right);
}

template <int R, int C, class B>
DNAMAMBA_INLINE void operator+=(Values<float, R, C>& sum, const B& term) {
  sum = sum + term;
}

template <class Condition, class A, class B>
DNAMAMBA_INLINE auto where(const Condition& condition, const A& if_true, const B& if_false) {
  return map([](int holds, auto a, auto b) { return holds != 0 ? a : b; }, condition, if_true, if_false);
}

template <class Condition, class A>
DNAMAMBA_INLINE auto only(const Condition& condition, const A& if_true) {
  return where(condition, if_true, 0.F);
}

// a·b + c in one pass.
template <class A, class B, class C>
DNAMAMBA_INLINE auto multiply_add(const A& a, const B& b, const C& c) {
  return map([](float x, float y, float z) { return x * y + z; }, a, b, c);
}

inline constexpr int kAnyCount = -1;

// A count that the compiler knows lets loops unroll, and so keeps arrays in a GPU's registers.
template <int Known>
struct Count {
  int value;

  // NOLINTNEXTLINE(google-explicit-constructor)
  DNAMAMBA_INLINE operator int() const { return Known == kAnyCount ? value : Known; }

  template <class Body>
  DNAMAMBA_INLINE void each(const Body& body) const {
    if constexpr (Known == kAnyCount) {
      each_in_a_loop(body);
    } else if constexpr (Known > 0) {
      DNAMAMBA_UNROLLED
      for (int i = 0; i < Known; ++i) body(i);
    }
  }

  // For bodies too long to repeat.
  template <class Body>
  DNAMAMBA_INLINE void each_in_a_loop(const Body& body) const {
    DNAMAMBA_ROLLED
    for (int i = 0; i < *this; ++i) body(i);
  }
};

// Where a GPU keeps a task's scratch, and how many such tasks a multiprocessor should run at once.
struct Home {
  enum Place : uint8_t { kDeviceMemory, kSharedMemory, kRegisters };

  Place place;
  int resident_warps = 0;
  int block_warps = 1;  // neighbouring tasks that share a cache
  int fragments = 0;    // in registers, where every index must be known at compile time
};

}  // namespace dnamamba::kernels::DNAMAMBA_BACK_END
