// Tables of sequences and labels, in memory.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/sources/split.hpp"

namespace dnamamba::pipelines {

struct LabelledRows {
  struct Row {
    int64_t line = 0;
    std::vector<std::string> labels;  // one for each label column
    std::optional<io::Part> part;
    std::string contig;  // where it is an interval
    int64_t start = 0;
    std::string checksum;  // of its bases
  };

  io::Genome genome;  // a contig for each row, named by its number in its file
  std::vector<Row> rows;
  std::vector<std::string> label_columns;

  [[nodiscard]] io::Interval whole(size_t row) const { return {row, {0, genome.contigs[row].bases.size()}}; }
  [[noreturn]] void fail(size_t row, std::string_view message) const;
};

// Rows without a base other than N are counted and left out.
LabelledRows read_labelled_rows(const std::vector<std::string>& paths, const std::string& reference,
                                const std::vector<std::string>& label_columns);

}  // namespace dnamamba::pipelines
