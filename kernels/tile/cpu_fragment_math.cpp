#include "kernels/tile/cpu_fragment_math.hpp"

#include "kernels/packing.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tile/cpu_fragment_math.cpp"
#include <hwy/foreach_target.h>

#include "kernels/device/simd_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dnamamba::kernels::cpu::HWY_NAMESPACE {
namespace {

constexpr size_t kSide = kTile;

// Eight rows at once are enough independent sums to keep two FMA units busy.
template <size_t RowStep, size_t InnerStep>
HWY_INLINE void multiply_strided(const float* a, const float* b, float* sum) {
  constexpr size_t kRows = 8;
  for (size_t row = 0; row < kSide; row += kRows) {
    for (size_t column = 0; column < kSide; column += lanes()) {
      Vec sums[kRows];
      for (size_t r = 0; r < kRows; ++r) sums[r] = hn::LoadU(Floats(), sum + (row + r) * kSide + column);
      for (size_t inner = 0; inner < kSide; ++inner) {
        const Vec right = hn::LoadU(Floats(), b + inner * kSide + column);
        for (size_t r = 0; r < kRows; ++r) {
          sums[r] = hn::MulAdd(splat(a[(row + r) * RowStep + inner * InnerStep]), right, sums[r]);
        }
      }
      for (size_t r = 0; r < kRows; ++r) hn::StoreU(sums[r], Floats(), sum + (row + r) * kSide + column);
    }
  }
}

void multiply(const float* a, bool transpose_a, const float* b, float* sum) {
  if (transpose_a) {
    multiply_strided<1, kSide>(a, b, sum);
  } else {
    multiply_strided<kSide, 1>(a, b, sum);
  }
}

// Splitting a list into its even and its odd places four times moves the low four bits of an index to the top.
void transpose(const float* from, float* to) {
  constexpr size_t kHalf = kSide * kSide / 2;
  HWY_ALIGN float between[2 * kHalf];
  for (float* next : {+between, to, +between, to}) {
    for (size_t i = 0; i < kHalf; i += lanes()) {
      Vec even, odd;
      hn::LoadInterleaved2(Floats(), from + 2 * i, even, odd);
      hn::StoreU(even, Floats(), next + i);
      hn::StoreU(odd, Floats(), next + kHalf + i);
    }
    from = next;
  }
}

HWY_INLINE Vec evaluate(Function function, Vec x) {
  if (function == Function::exp) return exp(x);
  if (function == Function::log) return hn::Log(Floats(), x);
  if (function == Function::sigmoid) return sigmoid(x);
  if (function == Function::softplus) return softplus(x);
  return function == Function::cos_pi ? hn::Cos(Floats(), radians(x)) : hn::Sin(Floats(), radians(x));
}

void evaluate_all(Function function, const float* from, size_t count, float* to) {
  for (size_t i = 0; i < count; i += lanes())
    hn::StoreU(evaluate(function, hn::LoadU(Floats(), from + i)), Floats(), to + i);
}

}  // namespace
}  // namespace dnamamba::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dnamamba::kernels::cpu {

HWY_EXPORT(multiply);
HWY_EXPORT(transpose);
HWY_EXPORT(evaluate_all);

void add_fragment_gemm(const float* a, bool transpose_a, const float* b, float* sum) {
  HWY_DYNAMIC_DISPATCH(multiply)(a, transpose_a, b, sum);
}

void transpose_fragment(const float* from, float* to) { HWY_DYNAMIC_DISPATCH(transpose)(from, to); }

void apply(Function function, const float* from, int count, float* to) {
  HWY_DYNAMIC_DISPATCH(evaluate_all)(function, from, count, to);
}

}  // namespace dnamamba::kernels::cpu
#endif
