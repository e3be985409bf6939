// Training's GEMMs of activations [rows, ...], outside autograd. On a GPU they are cuBLAS's.
//
// On the CPU, TBB deals out fixed blocks of rows and each is multiplied on one thread. One pool then
// holds the whole thread budget, and results do not depend on its size.
#pragma once

#include <ATen/core/Tensor.h>

namespace dnamamba::models {

// x·weight, in x's type, to which the weight is cast.
at::Tensor gemm(const at::Tensor& x, const at::Tensor& weight);
void gemm_into(const at::Tensor& out, const at::Tensor& x, const at::Tensor& weight);

// sum += x·weight; the sum is fp32 or of x's type.
void gemm_add(const at::Tensor& sum, const at::Tensor& x, const at::Tensor& weight);

// leftᵀ·right in fp32: a weight's gradient.
at::Tensor sum_over_rows(const at::Tensor& left, const at::Tensor& right);

}  // namespace dnamamba::models
