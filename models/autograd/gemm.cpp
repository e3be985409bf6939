#include "models/autograd/gemm.hpp"

#include <ATen/Parallel.h>
#include <ATen/ops/addmm.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/mm.h>
#include <c10/core/GradMode.h>
#include <tbb/parallel_for.h>

#include "kernels/cpu/packed_b.hpp"

namespace dnamamba::models {
namespace {

constexpr int64_t kBlockRows = 256;
constexpr int64_t kMostPartialSums = 32;

// Calls body(block index, a function that cuts that block out of a tensor).
template <class Body>
void for_each_block(int64_t rows, int64_t block_rows, const Body& body) {
  tbb::parallel_for(int64_t{0}, rows, block_rows, [&](int64_t first) {
    // libtorch's thread count and gradient mode are per thread.
    at::internal::lazy_init_num_threads();
    const c10::NoGradGuard outside_autograd;
    body(first / block_rows, [&](const at::Tensor& whole) { return whole.slice(0, first, first + block_rows); });
  });
}

kernels::cpu::StridedMatrix strided(const at::Tensor& x) {
  return {x.const_data_ptr<float>(), x.size(0), x.size(1), x.stride(0), x.stride(1)};
}

struct OwnedPackedB {
  std::vector<kernels::cpu::GroupRow> memory;
  kernels::cpu::PackedB packed;

  explicit OwnedPackedB(const at::Tensor& right)
      : memory(kernels::cpu::PackedB::group_rows(right.size(0), right.size(1))),
        packed(kernels::cpu::PackedB::pack(strided(right), memory.data())) {}
};

// Into fp32, so a product of bf16 is not rounded before it is added.
void multiply_on_cpu(const at::Tensor& out, const at::Tensor& x, const at::Tensor& weight, bool add) {
  TORCH_CHECK(x.size(1) == weight.size(0) && out.size(0) == x.size(0) && out.size(1) == weight.size(1) &&
                  (out.stride(1) == 1 || out.size(1) == 1),
              "a GEMM's shapes do not match");
  const OwnedPackedB right(weight.to(at::kFloat));
  for_each_block(x.size(0), kBlockRows, [&](int64_t, const auto& block) {
    right.packed.multiply(strided(block(x).to(at::kFloat)), block(out).template data_ptr<float>(), out.stride(0), add);
  });
}

}  // namespace

at::Tensor gemm(const at::Tensor& x, const at::Tensor& weight) {
  at::Tensor out = at::empty({x.size(0), weight.size(1)}, x.options());
  gemm_into(out, x, weight);
  return out;
}

void gemm_into(const at::Tensor& out, const at::Tensor& x, const at::Tensor& weight) {
  const at::Tensor cast = weight.to(x.scalar_type());
  const auto multiply_rows = [&](at::Tensor to, const at::Tensor& from) { at::mm_out(to, from, cast); };
  if (x.is_cuda()) {
    multiply_rows(out, x);
  } else if (x.scalar_type() == at::kFloat) {
    multiply_on_cpu(out, x, cast, /*add=*/false);
  } else {
    for_each_block(x.size(0), kBlockRows, [&](int64_t, const auto& block) { multiply_rows(block(out), block(x)); });
  }
}

void gemm_add(const at::Tensor& sum, const at::Tensor& x, const at::Tensor& weight) {
  const at::Tensor cast = weight.to(x.scalar_type());
  if (x.is_cuda() && sum.scalar_type() == x.scalar_type()) {
    sum.addmm_(x, cast);
  } else if (x.is_cuda()) {
    at::Tensor to = sum;
    at::addmm_out(to, sum, x, cast, at::kFloat);
  } else if (sum.scalar_type() == at::kFloat) {
    multiply_on_cpu(sum, x, cast, /*add=*/true);
  } else {
    for_each_block(x.size(0), kBlockRows, [&](int64_t, const auto& block) { block(sum).addmm_(block(x), cast); });
  }
}

at::Tensor sum_over_rows(const at::Tensor& left, const at::Tensor& right) {
  if (left.is_cuda())
    return left.scalar_type() == at::kFloat ? left.t().mm(right) : at::mm(left.t(), right, at::kFloat);
  const int64_t rows = left.size(0);
  const int64_t block_rows = std::max(kBlockRows, kernels::ceil_div(rows, kMostPartialSums));
  const at::Tensor parts =
      at::empty({kernels::ceil_div(rows, block_rows), left.size(1), right.size(1)}, left.options());
  for_each_block(rows, block_rows, [&](int64_t index, const auto& block) {
    at::Tensor part = parts[index];
    if (part.scalar_type() == at::kFloat) {
      OwnedPackedB(block(right))
          .packed.multiply(strided(block(left).t()), part.data_ptr<float>(), part.stride(0), /*add=*/false);
    } else {
      at::mm_out(part, block(left).t(), block(right));
    }
  });
  return parts.sum(0, /*keepdim=*/false, at::kFloat);
}

}  // namespace dnamamba::models
