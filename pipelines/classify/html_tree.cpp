#include "pipelines/classify/html_tree.hpp"

#include <fmt/format.h>

namespace dnamamba::pipelines {
namespace {

std::string cells_of(const TreeRow& row, size_t indent) {
  std::string html = fmt::format(R"(<span class="name" style="padding-left:{}em">{}</span>)", indent, row.name);
  for (const std::string& cell : row.cells) html += "<span>" + cell + "</span>";
  return html + R"(<span class="bar">)" + row.bar + "</span>";
}

bool has_child(const std::vector<TreeRow>& rows, size_t i) {
  return i + 1 < rows.size() && rows[i + 1].depth > rows[i].depth;
}

bool repeats_child(const std::vector<TreeRow>& rows, size_t i) {
  if (rows[i].depth == 1 || !has_child(rows, i) || rows[i + 1].share < 0.995 * rows[i].share) return false;
  size_t next = i + 2;
  while (next < rows.size() && rows[next].depth > rows[i + 1].depth) ++next;
  return next == rows.size() || rows[next].depth <= rows[i].depth;
}

}  // namespace

const char* const kTreeStyle = R"(
.tree { min-width: 40em; font-variant-numeric: tabular-nums }
.row { display: flex; align-items: center; gap: .8em; padding: .25em 0; border-bottom: 1px solid #8884 }
.row > span { flex: 0 0 8.5em; text-align: right } .row > .bar { flex-basis: 9em; display: flex; height: 1em }
.row > .name { flex: 1; text-align: left; overflow-wrap: anywhere } .row.head { font-weight: bold }
.name::before { content: ""; display: inline-block; width: 1em } summary { cursor: pointer }
summary > .name::before { content: "\25b8" } [open] > summary > .name::before { content: "\25be" }
)";

std::string html_tree(std::string_view id, const std::vector<std::string>& columns, const std::vector<TreeRow>& rows,
                      double open_from) {
  std::string html = fmt::format(R"(<div class="wide"><div class="tree" id="{}"><div class="row head">{}</div>)", id,
                                 cells_of({.name = "Taxon", .cells = columns}, 0));
  std::vector<int> open_depths;
  const auto close_down_to = [&](int depth) {
    for (; !open_depths.empty() && open_depths.back() >= depth; open_depths.pop_back()) html += "</details>";
  };
  for (size_t i = 0; i < rows.size(); ++i) {
    const TreeRow& row = rows[i];
    close_down_to(row.depth);
    if (repeats_child(rows, i)) continue;
    const std::string cells = cells_of(row, open_depths.size());
    if (has_child(rows, i)) {
      html +=
          fmt::format("\n<details{}><summary class=\"row\">{}</summary>", row.share >= open_from ? " open" : "", cells);
      open_depths.push_back(row.depth);
    } else {
      html += "\n<div class=\"row\">" + cells + "</div>";
    }
  }
  close_down_to(0);
  return html + "</div></div>";
}

}  // namespace dnamamba::pipelines
