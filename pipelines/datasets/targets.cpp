#include "pipelines/datasets/targets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <set>

#include "io/base/error.hpp"
#include "io/base/line_reader.hpp"
#include "io/base/text.hpp"

namespace dnamamba::pipelines {
namespace {

using models::Task;

constexpr std::string_view kLabelSeparators = ";|,";

std::optional<double> as_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, status] = std::from_chars(text.begin(), text.end(), value);
  return status == std::errc{} && end == text.end() && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

// pandas writes 1 as 1.0 in a column that once had a gap.
std::string class_name(std::string_view label) {
  if (label.ends_with(".0") && as_number(label)) label.remove_suffix(2);
  return std::string(label);
}

const std::string& only_label(const LabelledRows& table, size_t row) {
  const std::string& label = table.rows[row].labels[0];
  if (label.empty() || label == "NA") table.fail(row, "it has no label; give it one, or remove the row");
  return label;
}

bool is_set(const LabelledRows& table, size_t row, size_t column) {
  const std::string cell = io::lower_case(class_name(table.rows[row].labels[column]));
  if (cell != "0" && cell != "1" && cell != "true" && cell != "false") {
    table.fail(row, fmt::format("its '{}' is '{}'; write 1 or 0", table.label_columns[column],
                                table.rows[row].labels[column]));
  }
  return cell == "1" || cell == "true";
}

std::vector<std::string> names_in(const LabelledRows& table, size_t row, Task task) {
  if (task == Task::classification) return {class_name(only_label(table, row))};
  std::vector<std::string> names;
  const std::vector<std::string>& cells = table.rows[row].labels;
  if (cells.size() > 1) {
    for (size_t column = 0; column < cells.size(); ++column) {
      if (is_set(table, row, column)) names.push_back(table.label_columns[column]);
    }
    return names;
  }
  for (const std::string_view field : io::split_fields(cells[0], kLabelSeparators)) {
    const size_t first = field.find_first_not_of(' ');
    if (first != std::string_view::npos)
      names.push_back(class_name(field.substr(first, field.find_last_not_of(' ') + 1 - first)));
  }
  if (std::set(names.begin(), names.end()).size() < names.size())
    table.fail(
        row,
        fmt::format(
            "'{}' repeats a label; list the names of those that apply, or give each label a --label-column of 0 and 1",
            cells[0]));
  return names;
}

}  // namespace

Task choose_task(const LabelledRows& table, TaskChoice choice) {
  constexpr size_t kMostNumberedClasses = 32;
  if (table.label_columns.size() > 1) {
    if (choice != TaskChoice::from_labels && choice != TaskChoice::multi_label)
      throw UsageError("several --label-column are for --task multi-label");
    return Task::multi_label;
  }
  if (choice == TaskChoice::multi_label) return Task::multi_label;
  if (choice != TaskChoice::from_labels)
    return choice == TaskChoice::regression ? Task::regression : Task::classification;
  std::set<double> numbers;
  for (size_t row = 0; row < table.rows.size(); ++row) {
    const std::string& label = only_label(table, row);
    const std::optional<double> number = as_number(label);
    if (number) numbers.insert(*number);
    if ((number && *number != std::round(*number)) || numbers.size() > kMostNumberedClasses)
      table.fail(row, fmt::format("labels such as {} look like measurements; give --task regression or classification",
                                  label));
    if (label.find_first_of(kLabelSeparators) != std::string::npos)
      table.fail(row, fmt::format("'{}' looks like several labels; give --task multi-label or classification", label));
  }
  return Task::classification;
}

std::vector<LabelCount> count_labels(const LabelledRows& table, Task task) {
  if (task == Task::regression) return {{"value", std::ssize(table.rows)}};
  std::map<std::string, LabelCount> found;
  for (size_t row = 0; row < table.rows.size(); ++row) {
    for (const std::string& name : names_in(table, row, task)) {
      if (found.try_emplace(name, LabelCount{name, 0, row}).first->second.rows++ > 0) continue;
      if (const std::string fault = io::fault_in_taxon_name(name); !fault.empty()) table.fail(row, fault);
      if (found.size() > models::kMostClasses)
        table.fail(row, fmt::format("there are over {} labels", models::kMostClasses));
    }
  }
  std::vector<LabelCount> labels;
  if (table.label_columns.size() > 1) {
    for (const std::string& name : table.label_columns)
      labels.push_back({name, found[name].rows, found[name].first_row});
    return labels;
  }
  for (const auto& [name, label] : found) labels.push_back(label);
  if (labels.empty() || (task == Task::classification && labels.size() == 1)) {
    throw Error(
        fmt::format("{}: {}, so there is nothing to tell apart", table.genome.files[0],
                    labels.empty() ? "no row has a label" : "every row has the label '" + labels[0].name + "'"));
  }
  if (std::ranges::all_of(labels, [](const LabelCount& label) { return as_number(label.name).has_value(); }))
    std::ranges::sort(labels, {}, [](const LabelCount& label) { return std::pair(as_number(label.name), label.name); });
  return labels;
}

Targets read_targets(const LabelledRows& table, Task task, const std::vector<std::string>& outputs) {
  std::map<std::string_view, size_t> indices;
  for (const std::string& name : outputs) indices.emplace(name, indices.size());
  Targets targets(table.rows.size(), std::vector<double>(task == Task::multi_label ? outputs.size() : 1));
  for (size_t row = 0; row < table.rows.size(); ++row) {
    if (task == Task::regression) {
      const std::string& label = only_label(table, row);
      if (!as_number(label)) table.fail(row, fmt::format("'{}' is not a number; write it like 1234.5 or 1e-3", label));
      targets[row][0] = *as_number(label);
      continue;
    }
    for (const std::string& name : names_in(table, row, task)) {
      const auto found = indices.find(name);
      if (found == indices.end())
        table.fail(row, fmt::format("the model has no class '{}'; its first is '{}'", name, outputs[0]));
      if (task == Task::multi_label) {
        targets[row][found->second] = 1;
      } else {
        targets[row][0] = static_cast<double>(found->second);
      }
    }
  }
  return targets;
}

}  // namespace dnamamba::pipelines
