// A small table that lists files, in memory.
#pragma once

#include "io/formats/sheet_reader.hpp"

namespace dnamamba::io {

class Sheet {
 public:
  using Row = SheetRow;

  // Refuses a file of sequences in a column that it would ignore.
  Sheet(const std::string& path, const Cells& required, const Cells& optional, const Aliases& aliases = {});

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool has(const std::string& column) const { return header_.has(column); }
  // At least one.
  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }

  // The file that a cell names, from the sheet's folder or the current one. Empty for an empty cell.
  [[nodiscard]] std::string file(const Row& row, const std::string& column) const;

  [[noreturn]] void fail(const Row& row, std::string_view message) const;

 private:
  void check_nothing_is_ignored(const Row& row, const Cells& columns) const;

  std::string path_, name_;
  SheetHeader header_;
  std::vector<Row> rows_;
};

}  // namespace dnamamba::io
