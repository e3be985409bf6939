#include "io/formats/sheet_reader.hpp"

#include <csv.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "io/base/error.hpp"
#include "io/base/log.hpp"
#include "io/base/text.hpp"

namespace dnamamba::io {
namespace {

constexpr size_t kLongestRow = size_t{16} << 20U;

// Spreadsheets also pad with no-break spaces.
std::string trimmed(std::string_view cell) {
  for (size_t before = 0; before != cell.size();) {
    before = cell.size();
    for (const std::string_view blank : {" ", "\t", "\xc2\xa0"}) {
      if (cell.starts_with(blank)) cell.remove_prefix(blank.size());
      if (cell.ends_with(blank)) cell.remove_suffix(blank.size());
    }
  }
  return std::string(cell);
}

class RowParser {
 public:
  explicit RowParser(char separator) {
    csv_init(&parser_, 0);
    csv_set_delim(&parser_, separator);
  }
  RowParser(const RowParser&) = delete;
  RowParser& operator=(const RowParser&) = delete;
  ~RowParser() { csv_free(&parser_); }

  // Empty while a quoted cell goes on in the next line.
  std::optional<Cells> add_line(std::string_view line) {
    const std::string text = std::string(line) + '\n';
    const auto on_cell = [](void* cell, size_t size, void* self) {
      static_cast<RowParser*>(self)->cells_.push_back(trimmed({static_cast<const char*>(cell), size}));
    };
    const auto on_row = [](int /*ending*/, void* self) { static_cast<RowParser*>(self)->complete_ = true; };
    csv_parse(&parser_, text.data(), text.size(), on_cell, on_row, this);
    if (!std::exchange(complete_, false)) return std::nullopt;
    return std::exchange(cells_, {});
  }

 private:
  csv_parser parser_{};
  Cells cells_;
  bool complete_ = false;
};

bool holds(const Cells& cells, const std::string& cell) {
  return std::find(cells.begin(), cells.end(), cell) != cells.end();
}

// So that `FASTQ 1` and `fastq1` are `fastq_1`.
std::string bare_name(std::string_view column) {
  std::string name = lower_case(column);
  std::erase_if(name, [](char letter) { return letter == ' ' || letter == '-' || letter == '_' || letter == '.'; });
  return name;
}

void take_alias(const std::string& name, const Cells& aliases, SheetHeader& header) {
  for (const std::string& alias : aliases) {
    const auto column = std::ranges::find(header.columns, bare_name(alias), bare_name);
    if (column != header.columns.end() && !header.has(name)) *column = name;
  }
}

std::optional<SheetHeader> as_header(std::string_view line, const SheetFormat& format, const Cells& wanted) {
  if (line.starts_with('#')) line.remove_prefix(1);
  for (const char separator : {'\t', ',', ';'}) {
    SheetHeader header{separator, RowParser(separator).add_line(line).value_or(Cells())};
    for (std::string& column : header.columns) {
      for (const std::string& name : wanted) {
        if (bare_name(column) == bare_name(name)) column = name;
      }
    }
    for (const auto& [name, others] : format.aliases) take_alias(name, others, header);
    for (const Cells& layout : format.layouts) {
      if (std::all_of(layout.begin(), layout.end(), [&](const auto& name) { return header.has(name); })) return header;
    }
  }
  return std::nullopt;
}

}  // namespace

std::string SheetRow::operator[](const std::string& column) const {
  const auto cell = cells.find(column);
  return cell == cells.end() ? "" : cell->second;
}

std::string SheetRow::unless_missing(const std::string& column) const {
  return (*this)[column] == "NA" ? "" : (*this)[column];
}

bool SheetHeader::has(const std::string& column) const { return holds(columns, column); }

SheetReader::SheetReader(std::unique_ptr<LineReader> lines, SheetFormat format)
    : lines_(std::move(lines)), format_(std::move(format)), wanted_(format_.optional) {
  for (const Cells& layout : format_.layouts) wanted_.insert(wanted_.end(), layout.begin(), layout.end());
  find_header();
  if (!header_ || first_row_) return;
  const Cells& columns = header_->columns;
  for (const std::string& column : columns) {
    if (holds(wanted_, column) && std::count(columns.begin(), columns.end(), column) > 1)
      lines_->fail(fmt::format("two columns are named '{}'; rename one", column));
  }
}

void SheetReader::note_unused_columns() const {
  if (!header_ || first_row_) return;
  for (const std::string& column : header_->columns) {
    if (!holds(wanted_, column) && !column.empty())
      note(fmt::format("{}: the column '{}' is not used", lines_->file().name, column));
  }
}

void SheetReader::find_header() {
  constexpr int kMostLinesAbove = 1000;
  for (int above = 0; !header_ && above <= kMostLinesAbove; ++above) {
    const auto line = next_line();
    if (!line) return;
    if (format_.implied_header) header_ = format_.implied_header(*lines_, *line);
    if (header_) {
      first_row_ = *line;
    } else {
      header_ = as_header(*line, format_, wanted_);
    }
  }
}

std::optional<std::string_view> SheetReader::next_line() {
  if (bytes_ > 0 && !lines_->done()) lines_->advance();
  if (lines_->done()) return std::nullopt;
  if (lines_->part().find('\0') != std::string_view::npos) {
    lines_->fail(fmt::format("expected TSV or CSV in UTF-8, but it looks like {}; save it as 'CSV UTF-8'",
                             lines_->file().format_description()));
  }
  const std::string_view line = lines_->whole_line(kLongestRow);
  bytes_ += line.size() + 1;
  if (format_.most_mebibytes && bytes_ > *format_.most_mebibytes << 20U)
    lines_->fail(fmt::format("a sheet may hold at most {} MiB", *format_.most_mebibytes));
  return line;
}

void SheetReader::add_cells(const Cells& cells, SheetRow& row) const {
  const Cells& columns = header_->columns;
  for (size_t i = 0; i < cells.size(); ++i) {
    if (cells[i].empty()) continue;
    if (i >= columns.size()) fail(row, "it has more cells than the header; quote a cell that holds the separator");
    if (holds(wanted_, columns[i])) {
      row.cells[columns[i]] = cells[i];
    } else {
      row.unused.emplace_back(columns[i], cells[i]);
    }
  }
}

std::optional<SheetRow> SheetReader::next() {
  if (!header_) return std::nullopt;
  RowParser parser(header_->separator);
  SheetRow row;
  const std::optional<std::string> first = std::exchange(first_row_, std::nullopt);
  size_t row_bytes = 0;
  for (auto line = first ? std::optional<std::string_view>(*first) : next_line(); line; line = next_line()) {
    if (row.line == 0 && line->starts_with('#')) {
      if (line->find(header_->separator) != std::string_view::npos)
        warn(fmt::format("{}: line {} is skipped as a comment; if it is a row, quote its first cell",
                         lines_->file().name, lines_->line_number()));
      continue;
    }
    if (row.line == 0) row.line = lines_->line_number();
    row_bytes += line->size();
    if (row_bytes > kLongestRow) break;
    const auto cells = parser.add_line(*line);
    if (!cells) continue;
    add_cells(*cells, row);
    const bool holds_any = std::any_of(cells->begin(), cells->end(), [](const auto& cell) { return !cell.empty(); });
    if (format_.keeps_unused_rows ? holds_any : !row.cells.empty()) return row;
    row = {};
    row_bytes = 0;
  }
  if (row.line != 0) fail(row, "a quote is never closed");
  return std::nullopt;
}

void SheetReader::fail(const SheetRow& row, std::string_view message) const {
  throw Error(fmt::format("{}: line {}: {}", lines_->file().name, row.line, message));
}

}  // namespace dnamamba::io
