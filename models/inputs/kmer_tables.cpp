#include "models/inputs/kmer_tables.hpp"

#include <cmath>

namespace dnamamba::models {
namespace {

class KmerTokeniser : public Tokeniser {
 public:
  [[nodiscard]] Type id_type() const override { return Type::int32; }
  [[nodiscard]] int64_t halo() const override { return kLongestKmer; }

  void write_ids(std::span<const io::Token> before, std::span<const io::Token> tokens,
                 const Array& ids) const override {
    KmerCoder coder;
    for (const io::Token earlier : before) coder(earlier);
    auto* code = ids.as<int32_t>();
    for (const io::Token token : tokens) *code++ = coder(token);
  }
};

}  // namespace

KmerTables::KmerTables(const KmerShape& shape, WeightId embedding, int64_t residual_width, const ParameterScope& scope)
    : embedding_{embedding, 0, {0, KmerCoder::kFieldMask}}, table_width_(shape.width) {
  for (const int64_t k : shape.lengths) {
    const int kmers = 1 << 2 * k;
    const Derivation table = scope.add("table_" + std::to_string(k), {kmers, shape.width}, Role::matrix, constant(0));
    tables_.push_back({scope.derive(table), static_cast<int>(k), {KmerCoder::kBasesShift, kmers - 1}});
  }
  const int64_t inputs = std::ssize(tables_) * shape.width;
  projection_ = scope.derive(
      scope.add("projection", {residual_width, inputs}, Role::matrix, normal(1 / std::sqrt(inputs))), Use::fp32_gemm);
  bytes_per_row_ = int64_t{sizeof(float)} * (3 * inputs + 8 * std::ssize(tables_));
}

const Tokeniser& KmerTables::tokeniser() const {
  static const KmerTokeniser coding;
  return coding;
}

Array KmerTables::forward(const Context& context, const Array& ids, Saved* saved) const {
  check(ids.type == Type::int32 && ids.is_dense(), "k-mer tables take codes");
  Arena& arena = context.arena();
  const auto look_up_into = [&](const Table& table, const Array& out) {
    arena.launch(kernels::FieldLookUp{ids.size(), static_cast<int>(out.columns), ids.as<int32_t>(), table.row,
                                      kKnownBases, table.length, context.floats(table.weight), out.as_rows()});
  };
  Array residual = arena.floats(ids.size(), context.values(embedding_.weight).columns);
  const Array rows = arena.floats(ids.size(), std::ssize(tables_) * table_width_);
  look_up_into(embedding_, residual);
  for (int64_t i = 0; i < std::ssize(tables_); ++i)
    look_up_into(tables_[i], rows.column_range(i * table_width_, table_width_));
  context.weights[projection_].multiply(rows, residual, /*adds=*/true);
  if (saved != nullptr) *saved = Kept{this, ids, rows};
  return residual;
}

}  // namespace dnamamba::models
