// The line that each read gets. docs/classify.md defines the columns.
#pragma once

#include "io/base/row_cells.hpp"
#include "pipelines/api/classifier.hpp"
#include "pipelines/classify/options.hpp"

namespace dnamamba::pipelines {

// None for a format without a header.
io::TableColumns call_columns(const ClassifyOptions& options, const Classifier& classifier);

void add_call_cells(io::RowCells& row, const ClassifyOptions& options, const Classifier& classifier, const Query& query,
                    const Call& call);

// In the options' format.
std::string call_line(const ClassifyOptions& options, const Classifier& classifier, const Query& query,
                      const Call& call);

// One for each of the call's foreign spans.
std::string foreign_bed_lines(const io::Taxonomy& taxonomy, const Query& query, const Call& call);

}  // namespace dnamamba::pipelines
