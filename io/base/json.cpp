#include "io/base/json.hpp"

#include <fmt/core.h>

#include <utility>

#include "io/base/error.hpp"
#include "io/base/files.hpp"
#include "io/base/tsv.hpp"

namespace dnamamba::io {

Json parse_json(std::string_view text, const std::string& name) {
  constexpr int kDeepest = 64;
  const auto limit_depth = [&](int depth, Json::parse_event_t, Json&) {
    if (depth > kDeepest)
      throw Error(fmt::format("{}: its JSON is nested past the limit of {} levels", name, kDeepest));
    return true;
  };
  Json value = Json::parse(text, limit_depth, false);
  if (!value.is_object()) throw Error(fmt::format("{}: it is not a JSON object; it may be truncated or foreign", name));
  return value;
}

Json read_json(const std::filesystem::path& path) { return parse_json(read_file(path, kLongestJson), path); }

int64_t whole_number(const Json& value) {
  if (!value.is_number_integer() || (value.is_number_unsigned() && !std::in_range<int64_t>(value.get<uint64_t>())))
    throw Error(fmt::format("expected a whole number below 2^63, not {}", value.dump()));
  return value.get<int64_t>();
}

std::string json_line(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n'; }
std::string json_text(const Json& value) { return value.dump(2, ' ', false, Json::error_handler_t::replace) + '\n'; }

std::string json_rows_as_tsv(const Json& rows, int digits) {
  const auto cell = [&](const Json& value) -> std::string {
    if (value.is_null()) return "NA";
    if (value.is_string()) return tsv_field(value.get<std::string>());
    return value.is_number_float() ? fmt::format("{:.{}g}", value.get<double>(), digits) : value.dump();
  };
  std::string text;
  for (const auto& [key, value] : rows.front().items()) text += key + '\t';
  text.back() = '\n';
  for (const Json& row : rows) {
    for (const auto& [key, value] : rows.front().items()) text += cell(row.value(key, Json())) + '\t';
    text.back() = '\n';
  }
  return text;
}

}  // namespace dnamamba::io
