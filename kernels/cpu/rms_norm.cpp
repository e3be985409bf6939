#include "kernels/rms_norm.hpp"

#include <tbb/parallel_for.h>

#include <cmath>
#include <vector>

#include "kernels/device/row_buffer.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/rms_norm.cpp"
#include <hwy/foreach_target.h>

#include "kernels/device/simd_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dnamamba::kernels::cpu::HWY_NAMESPACE {
namespace {

float mean_product(const float* left, const float* right, size_t width) {
  Vec sums = splat(0);
  size_t j = 0;
  for (; j + lanes() <= width; j += lanes()) {
    sums = hn::MulAdd(hn::LoadU(Floats(), left + j), hn::LoadU(Floats(), right + j), sums);
  }
  float sum = lane_sum(sums);
  for (; j < width; ++j) sum += left[j] * right[j];
  return sum / static_cast<float>(width);
}

void normalise_rows(const NormForward& op, int64_t begin, int64_t end) {
  std::vector<float> x(op.width);
  for (int64_t row = begin; row < end; ++row) {
    read_floats(op.x_precision, op.x, row * op.width, op.width, x.data());
    const float scale = 1 / std::sqrt(mean_product(x.data(), x.data(), op.width) + op.epsilon);
    for (float& value : x) value *= scale;
    write_floats(op.precision, x.data(), op.width, op.normed, row * op.width);
    op.scale[row] = scale;
  }
}

void normalise_rows_backward(const NormBackward& op, int64_t begin, int64_t end) {
  std::vector<float> normed(op.width), d_normed(op.width), d_x(op.width);
  for (int64_t row = begin; row < end; ++row) {
    const int64_t at = row * op.width;
    read_floats(op.precision, op.normed, at, op.width, normed.data());
    read_floats(op.precision, op.d_normed, at, op.width, d_normed.data());
    const float along_x = mean_product(normed.data(), d_normed.data(), op.width);
    const float scale = op.scale[row];
    if (op.d_bypass != nullptr) {
      read_floats(op.x_precision, op.d_bypass, at, op.width, d_x.data());
    } else {
      std::fill(d_x.begin(), d_x.end(), 0.F);
    }
    for (int j = 0; j < op.width; ++j) d_x[j] += scale * (d_normed[j] - normed[j] * along_x);
    write_floats(op.x_precision, d_x.data(), op.width, op.d_x, at);
  }
}

}  // namespace
}  // namespace dnamamba::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dnamamba::kernels::cpu {

HWY_EXPORT(normalise_rows);
HWY_EXPORT(normalise_rows_backward);

constexpr int64_t kTaskRows = 128;

void run(const NormForward& op, const Launch& /*launch*/) {
  tbb::parallel_for(int64_t{0}, op.rows, kTaskRows, [&](int64_t first) {
    HWY_DYNAMIC_DISPATCH(normalise_rows)(op, first, std::min(op.rows, first + kTaskRows));
  });
}

void run(const NormBackward& op, const Launch& /*launch*/) {
  tbb::parallel_for(int64_t{0}, op.rows, kTaskRows, [&](int64_t first) {
    HWY_DYNAMIC_DISPATCH(normalise_rows_backward)(op, first, std::min(op.rows, first + kTaskRows));
  });
}

}  // namespace dnamamba::kernels::cpu
#endif
