// The row that each record gets from `score`. docs/commands.md defines the columns.
#pragma once

#include "io/base/row_cells.hpp"
#include "pipelines/engine/query.hpp"

namespace dnamamba::pipelines {

io::TableColumns score_columns();

void add_score_cells(io::RowCells& row, const Result& result);

}  // namespace dnamamba::pipelines
