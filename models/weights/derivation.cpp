#include "models/weights/derivation.hpp"

#include <algorithm>

#include "models/arrays/array.hpp"

namespace dnamamba::models {

Derivation Derivation::parameter(std::string name, int64_t rows, int64_t columns) {
  return Derivation({.kind = Kind::parameter, .rows = rows, .columns = columns, .name = std::move(name)});
}

Derivation Derivation::constant(int64_t rows, int64_t columns, std::vector<float> values) {
  check(std::ssize(values) == rows * columns, "a constant has the wrong number of values");
  return Derivation({.kind = Kind::constant, .rows = rows, .columns = columns, .values = std::move(values)});
}

Derivation Derivation::zeros(int64_t rows, int64_t columns) {
  return constant(rows, columns, std::vector<float>(rows * columns));
}

Derivation Derivation::joined(const std::vector<Derivation>& parts, int axis) {
  if (parts.size() == 1) return parts[0];
  const auto extent = [](const Derivation& part, int along) { return along == 0 ? part.rows() : part.columns(); };
  const int64_t shared = extent(parts.at(0), 1 - axis);
  int64_t total = 0;
  for (const Derivation& part : parts) {
    check(extent(part, 1 - axis) == shared, "weights of different sizes cannot be joined");
    total += extent(part, axis);
  }
  return Derivation({Kind::join, axis == 0 ? total : shared, axis == 0 ? shared : total, parts, axis});
}

Derivation Derivation::gathered(const IndexMap& map, int axis) const {
  const int64_t extent = axis == 0 ? rows() : columns();
  if (map.indices() == IndexMap().add_unpadded(0, extent).indices()) return *this;
  check(std::ranges::max(map.indices()) < extent, "an index lies outside its weight");
  return Derivation({.kind = Kind::gather,
                     .rows = axis == 0 ? map.size() : rows(),
                     .columns = axis == 0 ? columns() : map.size(),
                     .inputs = {*this},
                     .axis = axis,
                     .indices = map.indices()});
}

Derivation Derivation::reshaped(int64_t new_rows, int64_t new_columns) const {
  const int64_t size = rows() * columns();
  if (new_rows < 0) new_rows = size / new_columns;
  if (new_columns < 0) new_columns = size / new_rows;
  check(new_rows * new_columns == size, "a weight cannot take that shape");
  return Derivation({Kind::reshape, new_rows, new_columns, {*this}});
}

Derivation Derivation::transposed() const { return Derivation({Kind::transpose, columns(), rows(), {*this}}); }

Derivation Derivation::scaled_by(const Derivation& row) const {
  check(row.rows() == 1 && row.columns() == columns(), "a weight needs one factor for each column");
  return Derivation({Kind::scale_columns, rows(), columns(), {*this, row}});
}

Derivation Derivation::scaled_by(float factor) const {
  if (factor == 1) return *this;
  return Derivation({.kind = Kind::scale, .rows = rows(), .columns = columns(), .inputs = {*this}, .values = {factor}});
}

Derivation Derivation::negative_exp() const { return Derivation({Kind::negative_exp, rows(), columns(), {*this}}); }

}  // namespace dnamamba::models
