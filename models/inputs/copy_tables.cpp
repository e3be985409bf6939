#include "models/inputs/copy_tables.hpp"

#include <algorithm>

#include "models/inputs/projected_tables.hpp"

namespace dnamamba::models {
namespace {

constexpr int kCopies = std::tuple_size_v<io::CopyHints>;

// A code has the token in its lowest four bits, and then a byte for each hint.
constexpr kernels::BitField field_of_copy(int copy) { return {4 + 8 * copy, 0xff}; }

class CopyTokeniser : public Tokeniser {
 public:
  [[nodiscard]] Type id_type() const override { return Type::int32; }
  [[nodiscard]] int64_t halo() const override { return 0; }

  void write_ids(std::span<const io::Token> /*before*/, std::span<const io::Token> tokens,
                 const Array& ids) const override {
    std::ranges::copy(tokens, ids.as<int32_t>());
  }

  void add_copy_hints(std::span<const io::CopyHints> hints, const Array& ids) const override {
    auto* code = ids.as<int32_t>();
    for (const io::CopyHints& own : hints) {
      for (int copy = 0; copy < kCopies; ++copy) *code |= own[copy] << field_of_copy(copy).shift;
      ++code;
    }
  }
};

}  // namespace

std::unique_ptr<InputLayer> make_copy_tables(WeightId embedding, int64_t residual_width, const ParameterScope& scope) {
  constexpr int64_t kWidth = 16;
  std::vector<ProjectedTables::Table> tables;
  for (int copy = 0; copy < kCopies; ++copy) {
    const Derivation rows =
        scope.add("table_" + std::to_string(copy + 1), {io::kCopyHintValues - 1, kWidth}, Role::matrix, constant(0));
    tables.push_back({scope.derive(Derivation::stacked({Derivation::zeros(1, kWidth), rows})), 0, field_of_copy(copy)});
  }
  return std::make_unique<ProjectedTables>(std::make_unique<CopyTokeniser>(), embedding, tables, kWidth, residual_width,
                                           scope);
}

}  // namespace dnamamba::models
