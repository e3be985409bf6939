#include "kernels/rms_norm.hpp"

#include <cmath>
#include <vector>

#include "kernels/cpu/row_tasks.hpp"
#include "kernels/device/row_buffer.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/rms_norm.cpp"
#include <hwy/foreach_target.h>

#include "kernels/device/simd_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dnamamba::kernels::cpu::HWY_NAMESPACE {
namespace {

float mean_product(const float* left, const float* right, size_t width) {
  Vec sums[4] = {splat(0), splat(0), splat(0), splat(0)};
  size_t j = 0;
  const auto add = [&](Vec& to) HWY_ATTR {
    to = hn::MulAdd(hn::LoadU(Floats(), left + j), hn::LoadU(Floats(), right + j), to);
    j += lanes();
  };
  while (j + 4 * lanes() <= width) {
    for (Vec& to : sums) add(to);
  }
  while (j + lanes() <= width) add(sums[0]);
  float sum = lane_sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
  for (; j < width; ++j) sum += left[j] * right[j];
  return sum / static_cast<float>(width);
}

void normalise_rows(const NormForward& op, int64_t begin, int64_t end) {
  const bool is_fp32 = op.precision == Precision::fp32;
  std::vector<float> copy(is_fp32 ? 0 : op.width);
  for (int64_t row = begin; row < end; ++row) {
    if (!is_fp32) read_floats(op.x_precision, op.x, row * op.width, op.width, copy.data());
    const float* x = is_fp32 ? static_cast<const float*>(op.x) + row * op.width : copy.data();
    float* normed = is_fp32 ? static_cast<float*>(op.normed) + row * op.width : copy.data();
    const float scale = 1 / std::sqrt(mean_product(x, x, op.width) + op.epsilon);
    std::transform(x, x + op.width, normed, [scale](float value) { return value * scale; });
    if (!is_fp32) write_floats(op.precision, normed, op.width, op.normed, row * op.width);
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
  for_each_task(op.rows, kTaskRows,
                [&](int64_t first, int64_t end) { HWY_DYNAMIC_DISPATCH(normalise_rows)(op, first, end); });
}

void run(const NormBackward& op, const Launch& /*launch*/) {
  for_each_task(op.rows, kTaskRows,
                [&](int64_t first, int64_t end) { HWY_DYNAMIC_DISPATCH(normalise_rows_backward)(op, first, end); });
}

}  // namespace dnamamba::kernels::cpu
#endif
