#pragma once

#include "models/format/kmer_codes.hpp"
#include "models/inputs/input_layer.hpp"

namespace dnamamba::models {

// An input layer whose ids are codes with several fields. Each field names a row of a narrow table. Those rows, side by
// side, are projected up and added to the token's row of the embedding.
class ProjectedTables : public InputLayer {
 public:
  struct Table {
    WeightId weight;
    int length;  // the known bases that a code needs, or it adds nothing
    kernels::BitField row;
  };

  struct Kept {
    const ProjectedTables* source;
    Array codes, rows;
  };

  static constexpr kernels::BitField kKnownBases{KmerCoder::kKnownShift, KmerCoder::kFieldMask};
  static constexpr kernels::BitField kToken{0, KmerCoder::kFieldMask};

  // Without an embedding, the tables alone make the rows.
  ProjectedTables(std::unique_ptr<Tokeniser> tokeniser, std::optional<WeightId> embedding, std::vector<Table> tables,
                  int64_t table_width, int64_t residual_width, const ParameterScope& scope);

  [[nodiscard]] const Tokeniser& tokeniser() const override { return *tokeniser_; }
  [[nodiscard]] Array forward(const Context& context, const Array& ids, Saved* saved) const override;
  [[nodiscard]] int64_t bytes_per_row() const override;

  [[nodiscard]] std::optional<WeightId> embedding() const { return embedding_; }
  [[nodiscard]] const std::vector<Table>& tables() const { return tables_; }
  [[nodiscard]] WeightId projection() const { return projection_; }

 private:
  std::unique_ptr<Tokeniser> tokeniser_;
  std::optional<WeightId> embedding_;
  std::vector<Table> tables_;
  int64_t table_width_;
  WeightId projection_;
};

}  // namespace dnamamba::models
