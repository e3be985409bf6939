// The sheet of `finetune --samples`, and the cells that its two kinds share.
#pragma once

#include "io/formats/bed.hpp"
#include "io/formats/sheet.hpp"

namespace dnamamba::pipelines {

io::Sheet read_genome_sheet(const std::string& path);

// 0 for none.
int64_t taxid_of(const io::Sheet& sheet, const io::Sheet::Row& row);
std::optional<io::Part> part_of(const io::Sheet& sheet, const io::Sheet::Row& row);

}  // namespace dnamamba::pipelines
