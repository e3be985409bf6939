#include "models/inputs/projected_tables.hpp"

#include <cmath>

namespace dnamamba::models {

ProjectedTables::ProjectedTables(std::unique_ptr<Tokeniser> tokeniser, std::optional<WeightId> embedding,
                                 std::vector<Table> tables, int64_t table_width, int64_t residual_width,
                                 const ParameterScope& scope)
    : tokeniser_(std::move(tokeniser)), embedding_(embedding), tables_(std::move(tables)), table_width_(table_width) {
  const int64_t inputs = std::ssize(tables_) * table_width;
  projection_ = scope.derive(
      scope.add("projection", {residual_width, inputs}, Role::matrix, normal(1 / std::sqrt(inputs))), Use::fp32_gemm);
}

int64_t ProjectedTables::bytes_per_row() const {
  return int64_t{sizeof(float)} * std::ssize(tables_) * (3 * table_width_ + 8);
}

Array ProjectedTables::forward(const Context& context, const Array& ids, Saved* saved) const {
  check(ids.type == Type::int32 && ids.is_dense() && ids.columns == tokeniser_->patch(), "these tables take codes");
  Arena& arena = context.arena();
  const auto look_up_into = [&](const Table& table, const Array& out) {
    arena.launch(kernels::FieldLookUp{ids.rows, static_cast<int>(ids.columns), static_cast<int>(out.columns),
                                      ids.as<int32_t>(), table.row, kKnownBases, table.length,
                                      context.floats(table.weight), out.as_rows()});
  };
  Array residual = arena.floats(ids.rows, context.values(projection_).rows);
  const Array rows = arena.floats(ids.rows, std::ssize(tables_) * table_width_);
  if (embedding_) look_up_into({*embedding_, 0, kToken}, residual);
  for (int64_t i = 0; i < std::ssize(tables_); ++i)
    look_up_into(tables_[i], rows.column_range(i * table_width_, table_width_));
  context.weights[projection_].multiply(rows, residual, /*adds=*/embedding_.has_value());
  if (saved != nullptr) *saved = Kept{this, ids, rows};
  return residual;
}

}  // namespace dnamamba::models
