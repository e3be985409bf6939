// Kraken 2's report: how many calls each taxon got, as a tree.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/base/line_reader.hpp"

namespace dnamamba::io {

class KrakenReport {
 public:
  struct Row {
    std::string name, rank;
    int64_t taxid = 0;
    int64_t calls = 0, direct_calls = 0;  // in its clade, and of the taxon itself
    size_t depth = 0;                     // 1 below the root
  };

  // Whether it is the first line of one that we wrote.
  static bool starts_with(std::string_view line);

  static std::vector<Row> read_rows(LineReader& lines);

  KrakenReport();

  // Rows come depth first, from the unclassified row or the root. Those of one lineage are summed.
  void add(const std::vector<Row>& rows);

  // Unclassified, the root, and then depth first with siblings by falling count.
  [[nodiscard]] std::vector<Row> rows() const;
  [[nodiscard]] int64_t total() const { return nodes_[0].row.calls + nodes_[1].row.calls; }
  [[nodiscard]] std::string text() const;

 private:
  struct Node {
    Row row;
    std::vector<size_t> children;
  };

  size_t child_for(size_t parent, const Row& row);

  std::vector<Node> nodes_;
};

}  // namespace dnamamba::io
