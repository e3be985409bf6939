#pragma once

#include "pipelines/datasets/targets.hpp"

namespace dnamamba::pipelines {

// Rows of files after the first are for validation. Where nothing names such rows, a tenth is held out.
// `classes` is null for other tasks.
io::Split split_rows(const LabelledRows& table, const Targets* classes, const io::SplitOptions& options);

}  // namespace dnamamba::pipelines
