// Fragments on a CPU: plain fp32 arrays, whatever the precision of the rows that they come from.
// kernels/tile/fragment.hpp says what each function means.
#pragma once

#include <tbb/parallel_for.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

#include "kernels/device/row_buffer.hpp"
#include "kernels/tile/cpu_fragment_math.hpp"
#include "kernels/tile/values.hpp"

namespace dnamamba::kernels::DNAMAMBA_BACK_END {

enum class Bf16 : uint16_t {};

template <class T>
inline constexpr Precision kPrecisionOf = sizeof(T) == sizeof(float) ? Precision::fp32 : Precision::bf16;

inline RowIndex row_index() {
  RowIndex index;
  for (int r = 0; r < kTile; ++r) index.at[r][0] = r;
  return index;
}

inline ColumnIndex column_index() { return std::bit_cast<ColumnIndex>(row_index()); }
inline RowIndex row_channel() { return row_index(); }
inline PerColumn as_columns(const PerRow& x) { return std::bit_cast<PerColumn>(x); }
inline PerRow as_rows(const PerColumn& x) { return std::bit_cast<PerRow>(x); }

template <int R>
Values<float, R, 1> row_sums(const Values<float, R, kTile>& x) {
  Values<float, R, 1> sums;
  for (int r = 0; r < R; ++r) {
    float quarters[4];
    for (int c = 0; c < 4; ++c) quarters[c] = (x.at[r][c] + x.at[r][c + 4]) + (x.at[r][c + 8] + x.at[r][c + 12]);
    sums.at[r][0] = (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
  }
  return sums;
}

class RowDots {
 public:
  void add(const MmaFragment& a, const MmaFragment& b) { products_ = multiply_add(a, b, products_); }
  [[nodiscard]] PerRow sums() const { return row_sums(products_); }

 private:
  MmaFragment products_{};
};

template <int C>
Values<float, kTile, C> fold_rows(Values<float, kTile, C> x, int period) {
  for (int r = kTile - 1; r >= period; --r) {
    for (int c = 0; c < C; ++c) x.at[r - period][c] += x.at[r][c];
  }
  for (int r = period; r < kTile; ++r) std::copy_n(x.at[r - period], C, x.at[r]);
  return x;
}

template <int R, int C>
Values<float, R, C> applied(Function function, const Values<float, R, C>& x) {
  Values<float, R, C> result;
  apply(function, &x.at[0][0], R * C, &result.at[0][0]);
  return result;
}

inline float exp_of(float x) { return std::exp(x); }

template <int R, int C>
Values<float, R, C> exp_of(const Values<float, R, C>& x) {
  return applied(Function::exp, x);
}

template <int R, int C>
Values<float, R, C> sigmoid(const Values<float, R, C>& x) {
  return applied(Function::sigmoid, x);
}

inline PerRow softplus(const PerRow& x) { return applied(Function::softplus, x); }
inline float fast_inverse(float x) { return 1 / x; }
inline PerRow inverse(const PerRow& x) { return 1.F / x; }

inline PerRow inverse_root(const PerRow& x) {
  return map([](float value) { return 1 / std::sqrt(value); }, x);
}

template <int Terms>
MmaFragment tanh_of(const MmaFragment& x) {
  return multiply_add(sigmoid(2.F * x), 2.F, -1.F);
}

template <int Terms, int R, int C>
void cos_and_sin(const Values<float, R, C>& half_turns, Values<float, R, C>& cos, Values<float, R, C>& sin) {
  cos = applied(Function::cos_pi, half_turns);
  sin = applied(Function::sin_pi, half_turns);
}

template <class T>
int64_t offset_of(const View<T>& view, int r) {
  return int64_t{view.rows.at[r][0]} * view.stride + view.columns.at[r][0];
}

template <int C, class T>
Values<float, kTile, C> load_columns(const View<T>& view, int first) {
  Values<float, kTile, C> x;
  for (int r = 0; r < kTile; ++r) {
    const int64_t offset = offset_of(view, r);
    if (view.rows.at[r][0] < 0) {
      std::fill_n(x.at[r], C, 0.F);
    } else if constexpr (kPrecisionOf<T> == Precision::fp32) {
      std::memcpy(x.at[r], view.data + offset + first, sizeof(x.at[r]));
    } else {
      for (int c = 0; c < C; ++c) x.at[r][c] = widen(static_cast<uint16_t>(view.data[offset + first + c]));
    }
  }
  return x;
}

template <int C, class T>
void store_columns(const View<T>& view, int first, const Values<float, kTile, C>& x) {
  for (int r = 0; r < kTile; ++r) {
    const int64_t offset = offset_of(view, r);
    if (view.rows.at[r][0] < 0) continue;
    if constexpr (kPrecisionOf<T> == Precision::fp32) {
      std::memcpy(view.data + offset + first, x.at[r], sizeof(x.at[r]));
    } else {
      for (int c = 0; c < C; ++c) view.data[offset + first + c] = Bf16{narrow(x.at[r][c])};
    }
  }
}

template <class T>
MmaFragment load(const View<T>& view, int fragment) {
  return load_columns<kTile>(view, fragment * kTile);
}

inline PerColumn load_row(const float* first, int64_t fragment) {
  PerColumn x;
  std::memcpy(&x, first + fragment * kTile, sizeof(x));
  return x;
}

template <class T>
struct Fetched {
  MmaFragment fragment;

  [[nodiscard]] const MmaFragment& values() const { return fragment; }
};

template <class T>
Fetched<T> fetch(const View<T>& view, int fragment) {
  return {load(view, fragment)};
}

template <class T>
void store(const View<T>& view, int fragment, const MmaFragment& x) {
  store_columns(view, fragment * kTile, x);
}

template <class T>
PerRow load_column(const View<T>& view) {
  return load_columns<1>(view, 0);
}

template <class T>
void store_column(const View<T>& view, const PerRow& x) {
  store_columns(view, 0, x);
}

// A CPU needs no prefetch, as its batch is already in its cache.
template <class... Source>
void prefetch(const Source&... /*source*/) {}

// An operand is always fp32 here. It is transposed only when a GEMM needs that, and once however many do.
template <int Terms>
class Operand {
 public:
  static constexpr int kFloats = kFragmentFloats;

  Operand() = default;
  explicit Operand(const MmaFragment& x) : values_(x) {}
  template <class T>
  explicit Operand(const Fetched<T>& x) : values_(x.values()) {}

  [[nodiscard]] const MmaFragment& values() const { return laid_out(false); }

  [[nodiscard]] Operand transposed() const {
    Operand result = *this;
    result.flipped_ = !flipped_;
    return result;
  }

  [[nodiscard]] Operand negated() const {
    Operand result(values_ * -1.F);
    result.flipped_ = flipped_;
    return result;
  }

  void write(float* to) const { std::memcpy(to, &values(), sizeof(MmaFragment)); }

  static Operand read(const float* from) {
    Operand result;
    std::memcpy(&result.values_, from, sizeof(MmaFragment));
    return result;
  }

  // sum += this·right
  void multiply(const MmaFragment& right, MmaFragment& sum) const {
    add_fragment_gemm(&values_.at[0][0], flipped_, &right.at[0][0], &sum.at[0][0]);
  }

  const MmaFragment& laid_out(bool flipped) const {
    if (flipped_ != flipped) transpose_fragment(&values_.at[0][0], &values_.at[0][0]);
    flipped_ = flipped;
    return values_;
  }

 private:
  mutable MmaFragment values_;
  mutable bool flipped_ = false;
};

template <int A, int B>
void add_dots(MmaFragment& sum, const Operand<A>& a, const Operand<B>& b) {
  a.multiply(b.laid_out(true), sum);
}

struct Scratch {
  float* first;

  [[nodiscard]] MmaFragment get(int64_t index) const {
    MmaFragment x;
    std::memcpy(&x, first + index * kFragmentFloats, sizeof(x));
    return x;
  }

  void put(int64_t index, const MmaFragment& x) const { std::memcpy(first + index * kFragmentFloats, &x, sizeof(x)); }
};

template <class Task>
void run_tasks(const Task& task, int64_t count, int64_t scratch_fragments, const Launch& /*launch*/) {
  tbb::parallel_for(tbb::blocked_range<int64_t>(0, count), [&](const tbb::blocked_range<int64_t>& range) {
    std::vector<float> scratch(scratch_fragments * kFragmentFloats);
    for (int64_t index = range.begin(); index < range.end(); ++index) task(index, Scratch{scratch.data()});
  });
}

inline void sum_rows(const float* parts, int64_t rows, int64_t width, float* sums, const Launch& /*launch*/) {
  cpu::sum_rows(parts, rows, width, sums);
}

}  // namespace dnamamba::kernels::DNAMAMBA_BACK_END
