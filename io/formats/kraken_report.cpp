#include "io/formats/kraken_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "io/base/fields.hpp"
#include "io/sequence/taxonomy.hpp"

namespace dnamamba::io {
namespace {

int64_t report_number(const LineReader& lines, std::string_view field) {
  constexpr int64_t kMost = int64_t{1} << 48U;
  const int64_t number = parse_integer(field).value_or(-1);
  if (number < 0 || number > kMost)
    lines.fail(fmt::format("expected a count or a taxid, not '{}'", field.substr(0, 40)));
  return number;
}

KrakenReport::Row report_row(LineReader& lines) {
  const std::vector<std::string_view> fields = split_fields(lines.whole_line(), "\t");
  const size_t indent = fields.size() == 6 ? fields[5].find_first_not_of(' ') : std::string_view::npos;
  if (indent == std::string_view::npos) lines.fail("a Kraken report has six fields on each line");
  return {std::string(fields[5].substr(indent)), std::string(fields[3]),          report_number(lines, fields[4]),
          report_number(lines, fields[1]),       report_number(lines, fields[2]), indent / 2};
}

}  // namespace

bool KrakenReport::starts_with(std::string_view line) {
  return line.ends_with(fmt::format("\tU\t0\t{}", kUnclassified));
}

KrakenReport::KrakenReport() : nodes_{{{kUnclassified, "U", 0}, {}}, {{"root", "R", 1}, {}}} {}

size_t KrakenReport::child_for(size_t parent, const Row& row) {
  for (const size_t child : nodes_[parent].children) {
    if (nodes_[child].row.taxid == row.taxid && nodes_[child].row.name == row.name) return child;
  }
  nodes_[parent].children.push_back(nodes_.size());
  nodes_.push_back({{row.name, row.rank, row.taxid, 0, 0, row.depth}, {}});
  return nodes_.size() - 1;
}

void KrakenReport::add(const std::vector<Row>& rows) {
  std::vector<size_t> lineage;
  for (const Row& row : rows) {
    lineage.resize(row.depth);
    lineage.push_back(row.depth > 0 ? child_for(lineage.back(), row) : row.taxid);
    nodes_[lineage.back()].row.calls += row.calls;
    nodes_[lineage.back()].row.direct_calls += row.direct_calls;
  }
}

std::vector<KrakenReport::Row> KrakenReport::read_rows(LineReader& lines) {
  std::vector<Row> rows;
  for (; !lines.done(); lines.advance()) {
    Row row = report_row(lines);
    const bool fits = rows.size() < 2 ? row.depth == 0 && row.taxid == std::ssize(rows)
                                      : row.depth > 0 && row.depth <= rows.back().depth + 1;
    if (!fits) lines.fail("expected the unclassified row, the root, and then each taxon two spaces under its parent");
    rows.push_back(std::move(row));
  }
  if (rows.size() < 2) lines.fail("the report ends before its root");
  return rows;
}

std::vector<KrakenReport::Row> KrakenReport::rows() const {
  std::vector<Row> listed;
  std::vector<size_t> waiting{1, 0};
  while (!waiting.empty()) {
    const Node& node = nodes_[waiting.back()];
    waiting.pop_back();
    listed.push_back(node.row);
    const auto first_child = waiting.insert(waiting.end(), node.children.begin(), node.children.end());
    std::sort(first_child, waiting.end(), [&](size_t left, size_t right) {
      const Row &one = nodes_[left].row, &other = nodes_[right].row;
      return std::tie(one.calls, other.taxid) < std::tie(other.calls, one.taxid);
    });
  }
  return listed;
}

std::string KrakenReport::text() const {
  const auto whole = static_cast<double>(std::max<int64_t>(1, total()));
  std::string text;
  for (const Row& row : rows()) {
    text += fmt::format("{:6.2f}\t{}\t{}\t{}\t{}\t{:{}}{}\n", 100 * (static_cast<double>(row.calls) / whole), row.calls,
                        row.direct_calls, row.rank, row.taxid, "", 2 * row.depth, row.name);
  }
  return text;
}

}  // namespace dnamamba::io
