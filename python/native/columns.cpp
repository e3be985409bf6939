#include "python/native/columns.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <cmath>
#include <memory>
#include <stdexcept>
#include <unordered_map>

namespace dnamamba::python {
namespace {

template <class Value>
nb::object owning_array(std::vector<Value> values, std::vector<size_t> shape) {
  auto held = std::make_unique<std::vector<Value>>(std::move(values));
  const nb::capsule owner(held.get(), [](void* vector) noexcept { delete static_cast<std::vector<Value>*>(vector); });
  return nb::ndarray<nb::numpy, Value>(held.release()->data(), shape.size(), shape.data(), owner).cast();
}

template <class Value>
nb::object flat_array(std::vector<Value> values) {
  const size_t size = values.size();
  return owning_array(std::move(values), {size});
}

// Most columns repeat a few labels, and their rows then share one object for each.
nb::list to_list(std::string_view letters, const std::vector<int64_t>& lengths) {
  constexpr size_t kMostLabels = 4096;
  std::unordered_map<std::string_view, nb::object> labels;
  nb::list list;
  for (const int64_t length : lengths) {
    if (length < 0) {
      list.append(nb::none());
      continue;
    }
    const std::string_view text = letters.substr(0, length);
    letters.remove_prefix(length);
    if (labels.size() == kMostLabels) {
      list.append(to_str(text));
      continue;
    }
    nb::object& label = labels[text];
    if (!label.is_valid()) label = to_str(text);
    list.append(label);
  }
  return list;
}

}  // namespace

nb::object to_str(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal(decoded);
}

nb::object to_array(std::vector<float> values, std::span<const int64_t> shape) {
  return owning_array(std::move(values), {shape.begin(), shape.end()});
}

void Columns::declare(const io::TableColumns& columns) {
  for (const io::TableColumn& column : columns) columns_.push_back({column});
}

Columns::Column& Columns::next(io::CellKind kind) {
  if (next_ == columns_.size()) next_ = 0;
  Column& column = columns_[next_++];
  if (column.declared.kind != kind)
    throw std::logic_error("a cell of the wrong kind in column " + column.declared.name);
  return column;
}

void Columns::text(std::optional<std::string_view> value) {
  Column& column = next(io::CellKind::text);
  column.lengths.push_back(value ? std::ssize(*value) : -1);
  if (value) column.letters += *value;
}

void Columns::integer(int64_t value) { next(io::CellKind::integer).integers.push_back(value); }
void Columns::optional_integer(std::optional<int64_t> value) {
  next(io::CellKind::optional_integer).optional_integers.push_back(value);
}
void Columns::real(std::optional<double> value) { next(io::CellKind::real).reals.push_back(value.value_or(NAN)); }

nb::dict Columns::take() {
  nb::dict table;
  for (Column& column : columns_) {
    const nb::object name = to_str(column.declared.name);
    switch (column.declared.kind) {
      case io::CellKind::text:
        table[name] = to_list(column.letters, column.lengths);
        break;
      case io::CellKind::integer:
        table[name] = flat_array(std::move(column.integers));
        break;
      case io::CellKind::optional_integer:
        table[name] = nb::cast(column.optional_integers);
        break;
      case io::CellKind::real:
        table[name] = flat_array(std::move(column.reals));
        break;
    }
  }
  return table;
}

}  // namespace dnamamba::python
