#include "models/inputs/kmer_tables.hpp"

#include <ATen/core/List.h>
#include <ATen/ops/cat.h>

#include <cmath>
#include <utility>

namespace dnamamba::models {

KmerTables::KmerTables(KmerShape shape, int64_t residual_width, const ParameterScope& scope)
    : shape_(std::move(shape)) {
  for (const int64_t k : shape_.lengths) {
    tables_.push_back(
        scope.add("table_" + std::to_string(k), {int64_t{1} << 2 * k, shape_.width}, Role::matrix, constant(0)));
  }
  const int64_t inputs = std::ssize(tables_) * shape_.width;
  projection_ = scope.add("projection", {residual_width, inputs}, Role::matrix, normal(1 / std::sqrt(inputs)));
}

at::Tensor KmerTables::tokens(const at::Tensor& codes) {
  return codes.bitwise_and(KmerCoder::kFieldMask).to(at::kByte);
}

at::Tensor KmerTables::added_to(const at::Tensor& residual, const at::Tensor& codes) const {
  const at::Tensor known = codes.bitwise_right_shift(KmerCoder::kKnownShift).bitwise_and(KmerCoder::kFieldMask);
  const at::Tensor bases = codes.bitwise_right_shift(KmerCoder::kBasesShift).to(at::kLong);
  std::vector<at::Tensor> rows;
  for (size_t i = 0; i < tables_.size(); ++i) {
    // The gradient of `index` sorts, where that of `index_select` would use float atomics.
    const c10::List<std::optional<at::Tensor>> kmers({std::optional(bases.bitwise_and(tables_[i].size(0) - 1))});
    rows.push_back(tables_[i].index(kmers).mul(known.ge(shape_.lengths[i]).unsqueeze(1)));
  }
  return residual.addmm(at::cat(rows, 1), projection_.t());
}

int64_t KmerTables::bytes_per_row() const {
  return int64_t{sizeof(float)} * (projection_.size(0) + 3 * projection_.size(1) + 8 * std::ssize(tables_));
}

}  // namespace dnamamba::models
