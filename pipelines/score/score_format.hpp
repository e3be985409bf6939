// The row that each record gets from `score`. docs/commands.md defines the columns.
#pragma once

#include "io/base/row_cells.hpp"
#include "pipelines/engine/query.hpp"

namespace dnamamba::pipelines {

std::vector<std::string> score_columns();

void add_score_cells(io::RowCells& row, const Result& result);

}  // namespace dnamamba::pipelines
