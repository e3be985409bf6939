#include "pipelines/score/score_format.hpp"

#include <numbers>

#include "pipelines/engine/fragment_queries.hpp"

namespace dnamamba::pipelines {

std::vector<std::string> score_columns() {
  return {"id", "length", "scored_bases", "log_likelihood", "bits_per_base", "reason"};
}

void add_score_cells(io::RowCells& row, const Result& result) {
  const int64_t scored = result.known_bases();
  row.text(result.query.origin->first.id);
  row.integer(result.length());
  row.integer(scored);
  if (scored == 0) {
    row.decimal({});
    row.decimal({});
  } else {
    const double per_base = result.mean()[0];
    row.decimal(per_base * static_cast<double>(scored));
    row.decimal(-per_base / std::numbers::ln2);
  }
  row.text_unless_empty(missing_reason(result));
}

}  // namespace dnamamba::pipelines
