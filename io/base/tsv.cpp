#include "io/base/tsv.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "io/base/line_reader.hpp"

namespace dnamamba::io {

namespace {

// Whether a spreadsheet would run it.
bool is_formula(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
  if (text.starts_with('=') || text.starts_with('@')) return true;
  if (!text.starts_with('+') && !text.starts_with('-')) return false;
  text.remove_prefix(1);
  double number = 0;
  const auto [end, status] = std::from_chars(text.begin(), text.end(), number);
  return !text.empty() && (status != std::errc{} || end != text.end() || !std::isfinite(number) || text[0] == '-');
}

}  // namespace

std::string plain_field(std::string_view text) {
  const auto is_control = [](unsigned char byte) { return byte < ' '; };
  if (std::ranges::count_if(text, is_control) == 0) return std::string(text);
  std::string field;
  for (const char letter : text)
    field += is_control(letter) ? fmt::format("\\x{:02x}", static_cast<int>(letter)) : std::string(1, letter);
  return field;
}

std::string tsv_field(std::string_view text) {
  std::string plain = plain_field(text);
  if (is_formula(plain)) plain.insert(0, 1, '\'');
  if (plain.find('"') == std::string::npos) return plain;
  std::string field = "\"";
  for (const char letter : plain) field.append(letter == '"' ? 2 : 1, letter);
  return field + '"';
}

void append_tsv_field(std::string& line, std::string_view text) {
  // The loop has no early exit, so that it vectorises.
  uint8_t is_special = 0;
  for (const unsigned char byte : text) is_special |= (byte < ' ' ? 1 : 0) | (byte == '"' ? 1 : 0);
  if (is_special != 0 || is_formula(text)) {
    line += tsv_field(text);
  } else {
    line += text;
  }
}

std::vector<std::vector<std::string>> read_own_table(const std::string& path) {
  std::vector<std::vector<std::string>> rows;
  for (LineReader lines{InputFile(path)}; !lines.done(); lines.advance()) {
    std::vector<std::string>& cells = rows.emplace_back();
    for (const std::string_view field : split_fields(lines.whole_line(), "\t")) {
      std::string& cell = cells.emplace_back();
      const size_t quotes = field.starts_with('"') ? 1 : 0;
      for (size_t i = quotes; i + quotes < field.size(); i += field[i] == '"' ? 2 : 1) cell += field[i];
      if (cell.starts_with('\'') && is_formula(cell.substr(1))) cell.erase(0, 1);
    }
  }
  return rows;
}

std::string align_columns(std::string_view tsv) {
  std::vector<std::vector<std::string_view>> rows;
  std::vector<size_t> widths;
  for (const std::string_view line : split_fields(tsv, "\n")) {
    const auto& row = rows.emplace_back(split_fields(line, "\t"));
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    if (!text.empty()) text += '\n';
    for (size_t i = 0; i < row.size(); ++i) text += fmt::format("{:>{}}", row[i], widths[i] + 2);
  }
  return text;
}

}  // namespace dnamamba::io
