// Vector activations, compiled once per instruction set: hence Highway's toggling include guard.
#if defined(DNAMAMBA_KERNELS_CPU_MATH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef DNAMAMBA_KERNELS_CPU_MATH_INL
#undef DNAMAMBA_KERNELS_CPU_MATH_INL
#else
#define DNAMAMBA_KERNELS_CPU_MATH_INL
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <iterator>
#include <numbers>

#include "kernels/device/exp2_series.hpp"

HWY_BEFORE_NAMESPACE();
namespace dnamamba::kernels::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, 16>;
using Vec = hn::Vec<Floats>;

// These have 32 vector registers, and the others 16.
inline constexpr bool kHasManyRegisters = HWY_TARGET <= HWY_AVX3 || HWY_TARGET == HWY_NEON;

inline constexpr float kLog2E = std::numbers::log2e_v<float>;

HWY_INLINE size_t lanes() { return hn::Lanes(Floats()); }
HWY_INLINE Vec splat(float value) { return hn::Set(Floats(), value); }
HWY_INLINE Vec load(const float* aligned) { return hn::Load(Floats(), aligned); }
HWY_INLINE void store(Vec value, float* aligned) { hn::Store(value, Floats(), aligned); }
HWY_INLINE float lane_sum(Vec value) { return hn::GetLane(hn::SumOfLanes(Floats(), value)); }

// *aligned += left·right
HWY_INLINE void add_product(Vec left, Vec right, float* aligned) {
  store(hn::MulAdd(left, right, load(aligned)), aligned);
}

// 2^x for x ≤ 60, to a relative error of 2e-7, and exactly 1 at 0 so that long memories do not drift.
// It stops falling at 2^-60, which keeps products clear of slow denormal numbers.
HWY_INLINE Vec exp2(Vec x) {
  const hn::RebindToSigned<Floats> integers;
  const Vec rounder = splat(0x1.8p23F);  // adding it leaves round(x) in the low bits
  x = hn::Max(x, splat(-60));
  const Vec shifted = x + rounder;
  const Vec f = x - (shifted - rounder);
  Vec power = splat(kExp2Terms[0]);
  for (size_t i = 1; i < std::size(kExp2Terms); ++i) power = hn::MulAdd(power, f, splat(kExp2Terms[i]));
  return hn::BitCast(Floats(), hn::BitCast(integers, power) + hn::ShiftLeft<23>(hn::BitCast(integers, shifted)));
}

HWY_INLINE Vec exp(Vec x) { return exp2(hn::Min(x * splat(kLog2E), splat(60))); }
HWY_INLINE Vec sigmoid(Vec x) { return splat(1) / (splat(1) + exp(hn::Neg(x))); }
HWY_INLINE Vec silu(Vec x) { return x * sigmoid(x); }

HWY_INLINE Vec silu_gradient(Vec x) {
  const Vec s = sigmoid(x);
  return s * hn::MulAdd(x, splat(1) - s, splat(1));
}

HWY_INLINE Vec softplus(Vec x) { return hn::IfThenElse(x < splat(20), hn::Log1p(Floats(), exp(x)), x); }

HWY_INLINE Vec within_a_turn(Vec half_turns) { return half_turns - splat(2) * hn::Round(half_turns * splat(0.5F)); }
HWY_INLINE Vec radians(Vec half_turns) { return within_a_turn(half_turns) * splat(std::numbers::pi_v<float>); }

}  // namespace dnamamba::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
