// Which of a table's rows to validate on, where the user names none.
#pragma once

#include <optional>
#include <vector>

#include "io/sequence/same_sequence.hpp"
#include "pipelines/datasets/targets.hpp"

namespace dnamamba::pipelines {

// For each row. Empty for one that is left out.
using Parts = std::vector<std::optional<io::Part>>;

// Moves about a tenth of the training rows to validation, so that none of them has a copy in training if that can be
// done. `classes` is null for other tasks.
void hold_out_rows(const LabelledRows& table, const Targets* classes, const io::Copies& copies, Parts& parts);

// Copies count as one, unless they are much of the whole, as in a mutational scan, where the edits carry the labels.
int64_t independent_rows(const io::Genome& table, const io::Intervals& held_out);

// The held-out rows that have a copy in training.
std::vector<size_t> leaking_rows(const io::Copies& copies, const Parts& parts);

}  // namespace dnamamba::pipelines
