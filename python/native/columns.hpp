// A table in memory. It is filled without the GIL, and becomes Python's afterwards.
#pragma once

#include <nanobind/nanobind.h>

#include <span>
#include <string>
#include <vector>

#include "io/base/row_cells.hpp"

namespace dnamamba::python {

namespace nb = nanobind;

// Its rows' cells come one after another, with nothing between two rows.
class Columns final : public io::RowCells {
 public:
  // Adds them on the right, before the first cell.
  void declare(const io::TableColumns& columns);

  void text(std::optional<std::string_view> value) override;
  void integer(int64_t value) override;
  void optional_integer(std::optional<int64_t> value) override;
  void decimal(std::optional<double> value) override { real(value); }
  void real(std::optional<double> value) override;

  // Numbers become NumPy arrays, with NaN for NA. Text and optional integers become lists, with None.
  [[nodiscard]] nb::dict take();

 private:
  // It uses only the members for its kind of cell.
  struct Column {
    io::TableColumn declared;
    std::string letters;
    std::vector<int64_t> lengths;  // of its texts, and -1 for NA
    std::vector<int64_t> integers;
    std::vector<std::optional<int64_t>> optional_integers;
    std::vector<double> reals;
  };

  Column& next(io::CellKind kind);

  std::vector<Column> columns_;
  size_t next_ = 0;
};

// A file's bytes need not be UTF-8.
nb::object to_str(std::string_view text);

// NumPy takes the values over, without a copy.
nb::object to_array(std::vector<float> values, std::span<const int64_t> shape);

}  // namespace dnamamba::python
