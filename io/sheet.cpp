#include "io/sheet.hpp"

#include <csv.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <utility>

#include "io/error.hpp"
#include "io/line_reader.hpp"
#include "io/log.hpp"
#include "io/text.hpp"

namespace dnamamba::io {
namespace {

using Cells = std::vector<std::string>;

constexpr size_t kLongestSheet = size_t{16} << 20U;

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

struct Header {
  char separator = 0;
  Cells columns;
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

std::optional<Header> as_header(std::string_view line, const Cells& required, const Cells& wanted) {
  if (line.starts_with('#')) line.remove_prefix(1);
  for (const char separator : {'\t', ',', ';'}) {
    Cells columns = RowParser(separator).add_line(line).value_or(Cells());
    for (std::string& column : columns) {
      for (const std::string& name : wanted) {
        if (bare_name(column) == bare_name(name)) column = name;
      }
    }
    if (std::all_of(required.begin(), required.end(), [&](const auto& name) { return holds(columns, name); }))
      return Header{separator, columns};
  }
  return std::nullopt;
}

class SheetLines {
 public:
  explicit SheetLines(const std::string& path) : lines_(InputFile(path)) {}

  std::optional<std::string_view> next() {
    if (bytes_ > 0) lines_.advance();
    if (lines_.done()) return std::nullopt;
    if (lines_.part().find('\0') != std::string_view::npos) {
      lines_.fail(fmt::format("expected TSV or CSV in UTF-8, but it looks like {}; save it as 'CSV UTF-8'",
                              lines_.file().format_description()));
    }
    const std::string_view line = lines_.whole_line();
    bytes_ += line.size() + 1;
    if (bytes_ > kLongestSheet) lines_.fail("a sheet may hold at most 16 MiB");
    return line;
  }

  [[nodiscard]] int64_t number() const { return lines_.line_number(); }

 private:
  LineReader lines_;
  size_t bytes_ = 0;
};

}  // namespace

std::string Sheet::Row::operator[](const std::string& column) const {
  const auto cell = cells.find(column);
  return cell == cells.end() ? "" : cell->second;
}

std::string Sheet::Row::unless_missing(const std::string& column) const {
  return (*this)[column] == "NA" ? "" : (*this)[column];
}

Sheet::Sheet(const std::string& path, const Cells& required, const Cells& optional)
    : path_(path), name_(input_name(path)) {
  Cells wanted = required;
  wanted.insert(wanted.end(), optional.begin(), optional.end());
  SheetLines lines(path);
  std::optional<Header> header;
  while (!header) {
    const auto line = lines.next();
    if (!line) {
      throw Error(fmt::format("{}: expected a header with the columns {} (and any of {}), separated by tabs or commas",
                              name_, fmt::join(required, ", "), fmt::join(optional, ", ")));
    }
    header = as_header(*line, required, wanted);
  }
  const Cells& columns = header->columns;
  for (const std::string& column : columns) {
    if (holds(wanted, column) && std::count(columns.begin(), columns.end(), column) > 1)
      fail({lines.number()}, fmt::format("two columns are named '{}'; rename one", column));
    if (!holds(wanted, column) && !column.empty()) note(fmt::format("{}: the column '{}' is not used", name_, column));
  }

  RowParser parser(header->separator);
  Row row;
  while (const auto line = lines.next()) {
    if (row.line == 0 && line->starts_with('#')) {
      if (line->find(header->separator) != std::string_view::npos)
        warn(fmt::format("{}: line {} is skipped as a comment; if it is a row, quote its first cell", name_,
                         lines.number()));
      continue;
    }
    if (row.line == 0) row.line = lines.number();
    const auto cells = parser.add_line(*line);
    if (!cells) continue;
    for (size_t i = 0; i < cells->size(); ++i) {
      if ((*cells)[i].empty()) continue;
      if (i >= columns.size()) fail(row, "it has more cells than the header; quote a cell that holds the separator");
      if (holds(wanted, columns[i])) row.cells[columns[i]] = (*cells)[i];
    }
    if (!row.cells.empty()) rows_.push_back(std::move(row));
    row = {};
  }
  if (row.line != 0) fail(row, "a quote is never closed");
  if (rows_.empty()) throw Error(fmt::format("{}: it has no rows below its header", name_));
}

std::string Sheet::file(const Row& row, const std::string& column) const {
  namespace fs = std::filesystem;
  std::string here = row.unless_missing(column);
  if (here.empty() || here == "-") return here;
  std::string beside = fs::path(path_).parent_path() / here;
  std::error_code absent;
  if (!fs::exists(beside, absent)) {
    if (!fs::exists(here, absent))
      fail(row, fmt::format("there is no file '{}', from the sheet's folder or the current one", here));
    return here;
  }
  if (beside != here && fs::exists(here, absent) && !fs::equivalent(here, beside, absent))
    fail(row,
         fmt::format("'{}' is one file beside the sheet and another in the current folder; give its full path", here));
  return beside;
}

void Sheet::fail(const Row& row, std::string_view message) const {
  throw Error(fmt::format("{}: line {}: {}", name_, row.line, message));
}

}  // namespace dnamamba::io
