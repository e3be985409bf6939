// A table's row, cell by cell, so that one definition of its columns serves files and arrays alike.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dnamamba::io {

// Both `decimal` and `real` give real cells.
enum class CellKind : uint8_t { text, integer, optional_integer, real };

struct TableColumn {
  std::string name;
  CellKind kind = CellKind::text;
};

using TableColumns = std::vector<TableColumn>;

inline std::vector<std::string> column_names(const TableColumns& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const TableColumn& column : columns) names.push_back(column.name);
  return names;
}

// An empty value is NA. Each cell must be of its column's kind.
class RowCells {
 public:
  RowCells() = default;
  RowCells(const RowCells&) = delete;
  RowCells& operator=(const RowCells&) = delete;
  virtual ~RowCells() = default;

  virtual void text(std::optional<std::string_view> value) = 0;
  virtual void integer(int64_t value) = 0;
  virtual void optional_integer(std::optional<int64_t> value) = 0;
  // Written with six decimals.
  virtual void decimal(std::optional<double> value) = 0;
  // Written with six digits.
  virtual void real(std::optional<double> value) = 0;

  void text_unless_empty(std::string_view value) { text(value.empty() ? std::nullopt : std::optional(value)); }
};

class TsvLine final : public RowCells {
 public:
  TsvLine();

  void text(std::optional<std::string_view> value) override;
  void integer(int64_t value) override;
  void optional_integer(std::optional<int64_t> value) override;
  void decimal(std::optional<double> value) override;
  void real(std::optional<double> value) override;

  // Without a newline. It needs a cell.
  [[nodiscard]] std::string take();

 private:
  std::string line_;  // with a tab after each cell
};

}  // namespace dnamamba::io
