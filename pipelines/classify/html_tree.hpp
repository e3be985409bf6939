// A tree of taxa with columns, whose branches open without a script.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace dnamamba::pipelines {

extern const char* const kTreeStyle;

// All its text is HTML.
struct TreeRow {
  std::string name;
  int depth = 1;
  double share = 0;
  std::vector<std::string> cells;
  std::string bar;
};

// Rows come depth first. It leaves out a taxon that adds next to nothing to its one child, and branches that hold
// `open_from` of the sample start open.
std::string html_tree(std::string_view id, const std::vector<std::string>& columns, const std::vector<TreeRow>& rows,
                      double open_from);

}  // namespace dnamamba::pipelines
