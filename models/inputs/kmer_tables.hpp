#pragma once

#include "models/autograd/parameters.hpp"
#include "models/format/kmer_codes.hpp"

namespace dnamamba::models {

// For each length k, a narrow table indexed by the last k bases. Their rows, side by side, are projected up to the
// residual. A k-mer that holds an N or reaches before the start adds nothing.
class KmerTables {
 public:
  // Fresh tables are zero, so they leave a trained backbone as it was.
  KmerTables(KmerShape shape, int64_t residual_width, const ParameterScope& scope);

  [[nodiscard]] const KmerShape& shape() const { return shape_; }

  // `codes` [rows] are a KmerCoder's.
  [[nodiscard]] static at::Tensor tokens(const at::Tensor& codes);
  [[nodiscard]] at::Tensor added_to(const at::Tensor& residual, const at::Tensor& codes) const;

  [[nodiscard]] int64_t bytes_per_row() const;

 private:
  KmerShape shape_;
  std::vector<at::Tensor> tables_;
  at::Tensor projection_;
};

}  // namespace dnamamba::models
