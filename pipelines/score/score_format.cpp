#include "pipelines/score/score_format.hpp"

#include <numbers>

#include "pipelines/engine/fragment_queries.hpp"

namespace dnamamba::pipelines {

io::TableColumns score_columns() {
  using enum io::CellKind;
  return {{"id", text},
          {"length", integer},
          {"scored_bases", integer},
          {"log_likelihood", real},
          {"bits_per_base", real},
          {"reason", text}};
}

void add_score_cells(io::RowCells& row, const Result& result) {
  const int64_t scored = result.known_bases();
  row.text(result.query.origin->first.id);
  row.integer(result.length());
  row.integer(scored);
  const std::optional<double> total = result.log_likelihood();
  row.decimal(total);
  row.decimal(total ? std::optional(-*total / static_cast<double>(scored) / std::numbers::ln2) : std::nullopt);
  row.text_unless_empty(missing_reason(result));
}

}  // namespace dnamamba::pipelines
