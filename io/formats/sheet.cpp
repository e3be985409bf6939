#include "io/formats/sheet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "io/base/error.hpp"
#include "io/formats/file_format.hpp"

namespace dnamamba::io {

namespace {

bool holds_sequences(const std::string& path) {
  try {
    const Format format = OpenedFile(path).format;
    return format != Format::other_text && format != Format::other_binary && format != Format::variants;
  } catch (const Error&) {
    return true;
  }
}

}  // namespace

Sheet::Sheet(const std::string& path, const Cells& required, const Cells& optional, const Aliases& aliases)
    : path_(path), name_(input_name(path)) {
  constexpr size_t kMostMebibytes = 16;
  SheetReader reader(std::make_unique<LineReader>(InputFile(path)), {{required}, optional, kMostMebibytes, aliases});
  if (!reader.header()) {
    throw Error(fmt::format("{}: expected a header with the columns {} (and any of {}), separated by tabs or commas",
                            name_, fmt::join(required, ", "), fmt::join(optional, ", ")));
  }
  header_ = *reader.header();
  Cells columns = required;
  columns.insert(columns.end(), optional.begin(), optional.end());
  while (std::optional<Row> row = reader.next()) check_nothing_is_ignored(rows_.emplace_back(std::move(*row)), columns);
  reader.note_unused_columns();
  if (rows_.empty()) throw Error(fmt::format("{}: it has no rows below its header", name_));
}

// An index or a note is a file too, but loses no reads by being ignored.
void Sheet::check_nothing_is_ignored(const Row& row, const Cells& columns) const {
  namespace fs = std::filesystem;
  for (const auto& [column, cell] : row.unused) {
    const auto is_same_file = [&](const auto& used) { return fs::path(used.second).filename() == cell; };
    if (std::ranges::any_of(row.cells, is_same_file)) continue;
    for (const fs::path& path : {fs::path(path_).parent_path() / cell, fs::path(cell)}) {
      std::error_code absent;
      if (!fs::is_regular_file(path, absent) || !holds_sequences(path)) continue;
      fail(row,
           fmt::format("the column '{}' holds the file {}, which would be ignored; name it one of {}, or remove it",
                       column, cell, fmt::join(columns, ", ")));
    }
  }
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
