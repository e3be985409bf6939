#include "io/sheet.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <utility>

#include "io/error.hpp"

namespace dnamamba::io {

Sheet::Sheet(const std::string& path, const Cells& required, const Cells& optional)
    : path_(path), name_(input_name(path)) {
  constexpr size_t kMostMebibytes = 16;
  SheetReader reader(std::make_unique<LineReader>(InputFile(path)), {{required}, optional, kMostMebibytes});
  if (!reader.header()) {
    throw Error(fmt::format("{}: expected a header with the columns {} (and any of {}), separated by tabs or commas",
                            name_, fmt::join(required, ", "), fmt::join(optional, ", ")));
  }
  reader.note_unused_columns();
  while (std::optional<Row> row = reader.next()) rows_.push_back(std::move(*row));
  if (rows_.empty()) throw Error(fmt::format("{}: it has no rows below its header", name_));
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
