#include "python/native/columns.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <cmath>
#include <memory>
#include <unordered_map>

namespace dnamamba::python {
namespace {

template <class Value>
nb::object owning_array(std::vector<Value> values, std::vector<size_t> shape) {
  auto held = std::make_unique<std::vector<Value>>(std::move(values));
  const nb::capsule owner(held.get(), [](void* vector) noexcept { delete static_cast<std::vector<Value>*>(vector); });
  return nb::ndarray<nb::numpy, Value>(held.release()->data(), shape.size(), shape.data(), owner).cast();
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

void Columns::set_names(std::vector<std::string> names) {
  for (std::string& name : names) columns_.push_back({std::move(name)});
}

Columns::Column& Columns::next() {
  if (next_ == columns_.size()) next_ = 0;
  return columns_[next_++];
}

void Columns::text(std::optional<std::string_view> value) {
  Column& column = next();
  column.lengths.push_back(value ? std::ssize(*value) : -1);
  if (value) column.letters += *value;
}

void Columns::integer(int64_t value) { next().integers.push_back(value); }
void Columns::optional_integer(std::optional<int64_t> value) { next().optional_integers.push_back(value); }
void Columns::real(std::optional<double> value) { next().reals.push_back(value.value_or(NAN)); }

nb::dict Columns::take() {
  nb::dict table;
  for (Column& column : columns_) {
    const nb::object name = to_str(column.name);
    if (const size_t integers = column.integers.size(); integers > 0) {
      table[name] = owning_array(std::move(column.integers), {integers});
    } else if (const size_t reals = column.reals.size(); reals > 0) {
      table[name] = owning_array(std::move(column.reals), {reals});
    } else if (!column.optional_integers.empty()) {
      table[name] = nb::cast(column.optional_integers);
    } else {
      table[name] = to_list(column.letters, column.lengths);
    }
  }
  return table;
}

}  // namespace dnamamba::python
