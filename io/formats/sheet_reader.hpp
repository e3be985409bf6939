// The rows of a table with a header, as people type it or spreadsheets save it.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/base/line_reader.hpp"

namespace dnamamba::io {

using Cells = std::vector<std::string>;
// Other names for a column, in order of preference. They count only where no column has its own name.
using Aliases = std::map<std::string, Cells>;

struct SheetRow {
  int64_t line = 0;
  std::map<std::string, std::string> cells;                 // by the name that the column was asked for by
  std::vector<std::pair<std::string, std::string>> unused;  // the other cells, with their columns

  // Empty if the sheet has no such column.
  [[nodiscard]] std::string operator[](const std::string& column) const;
  // Also empty for NA, which R writes for an empty cell.
  [[nodiscard]] std::string unless_missing(const std::string& column) const;
};

struct SheetHeader {
  char separator = 0;
  Cells columns;

  [[nodiscard]] bool has(const std::string& column) const;
};

struct SheetFormat {
  std::vector<Cells> layouts;  // the header is the first line that names every column of one of these
  Cells optional;
  std::optional<size_t> most_mebibytes;
  Aliases aliases;
  bool keeps_unused_rows = false;  // those that hold something only in other columns
  // The columns of a file that starts its rows with this line and has no header, if it is such a line.
  std::function<std::optional<SheetHeader>(const LineReader&, std::string_view)> implied_header;
};

// Tabs, commas or semicolons separate the cells, which are unquoted and trimmed. Empty rows, `#` lines, and columns
// that the format does not name are left out.
class SheetReader {
 public:
  SheetReader(std::unique_ptr<LineReader> lines, SheetFormat format);

  // Empty if none was found, and there are then no rows.
  [[nodiscard]] const std::optional<SheetHeader>& header() const { return header_; }
  void note_unused_columns() const;
  std::optional<SheetRow> next();

  // On the last line of the row that `next` gave.
  [[nodiscard]] const LineReader& lines() const { return *lines_; }
  [[noreturn]] void fail(const SheetRow& row, std::string_view message) const;

 private:
  std::optional<std::string_view> next_line();
  void find_header();
  void add_cells(const Cells& cells, SheetRow& row) const;

  std::unique_ptr<LineReader> lines_;
  SheetFormat format_;
  Cells wanted_;
  std::optional<SheetHeader> header_;
  std::optional<std::string> first_row_;  // where the header is implied
  size_t bytes_ = 0;
};

}  // namespace dnamamba::io
