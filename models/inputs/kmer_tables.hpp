#pragma once

#include "models/format/kmer_codes.hpp"
#include "models/inputs/input_layer.hpp"

namespace dnamamba::models {

// The token's row of the embedding, and for each length k a row of a narrow table indexed by the last k bases. Those
// rows, side by side, are projected up and added. A k-mer that holds an N or reaches before the start adds nothing.
// Its ids are a KmerCoder's.
//
// With patches, each table's rows are summed over a patch's bases, and the embedding gives way to one more table, which
// is indexed by whether the index was asked for the k-mer that ends at a base, and what it said.
//
// With frames, one more table is indexed by the position modulo 3. A state can then keep each reading frame's evidence
// apart, which decay alone cannot. It is for models that read each sequence whole.
class KmerTables : public InputLayer {
 public:
  struct Table {
    WeightId weight;
    int length;  // the known bases that a code needs
    kernels::BitField row;
  };

  struct Kept {
    const KmerTables* source;
    Array codes, rows;
  };

  static constexpr kernels::BitField kKnownBases{KmerCoder::kKnownShift, KmerCoder::kFieldMask};

  // Without patches, fresh tables are zero, so they leave a trained backbone as it was.
  KmerTables(const KmerShape& shape, WeightId embedding, int64_t residual_width, const ParameterScope& scope);

  [[nodiscard]] const Tokeniser& tokeniser() const override { return *tokeniser_; }
  [[nodiscard]] Array forward(const Context& context, const Array& ids, Saved* saved) const override;
  [[nodiscard]] int64_t bytes_per_row() const override { return bytes_per_row_; }

  [[nodiscard]] const std::optional<Table>& embedding() const { return embedding_; }
  [[nodiscard]] const std::vector<Table>& tables() const { return tables_; }
  [[nodiscard]] WeightId projection() const { return projection_; }

 private:
  std::unique_ptr<Tokeniser> tokeniser_;
  std::optional<Table> embedding_;
  std::vector<Table> tables_;
  WeightId projection_ = 0;
  int64_t table_width_, bytes_per_row_ = 0;
};

}  // namespace dnamamba::models
