// A small table with a header, as people type it or spreadsheets save it.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace dnamamba::io {

class Sheet {
 public:
  struct Row {
    int64_t line = 0;
    std::map<std::string, std::string> cells;  // by the name that the column was asked for by

    // Empty if the sheet has no such column.
    [[nodiscard]] std::string operator[](const std::string& column) const;
    // Also empty for NA, which R writes for an empty cell.
    [[nodiscard]] std::string unless_missing(const std::string& column) const;
  };

  // The header is the first line that names every `required` column between tabs, commas or semicolons. Cells are
  // unquoted and trimmed. Empty rows, `#` lines, and columns that are not required or `optional` are left out.
  Sheet(const std::string& path, const std::vector<std::string>& required, const std::vector<std::string>& optional);

  [[nodiscard]] const std::string& name() const { return name_; }
  // At least one.
  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }

  // The file that a cell names, from the sheet's folder or the current one. Empty for an empty cell.
  [[nodiscard]] std::string file(const Row& row, const std::string& column) const;

  [[noreturn]] void fail(const Row& row, std::string_view message) const;

 private:
  std::string path_, name_;
  std::vector<Row> rows_;
};

}  // namespace dnamamba::io
