#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

namespace dnamamba::io {

// Keeps keys in the order that they were written.
using Json = nlohmann::ordered_json;

inline constexpr int64_t kLongestJson = int64_t{16} << 20U;

// The text must be one JSON object. `name` is for messages.
Json parse_json(std::string_view text, const std::string& name);
Json read_json(const std::filesystem::path& path);

// Throws Error for anything else, where the library would cut off a fraction or overflow.
int64_t whole_number(const Json& value);

// Bytes that are not UTF-8, as file names may hold, become U+FFFD.
std::string json_line(const Json& value);
std::string json_text(const Json& value);

// A table from objects that have the same keys, with numbers to so many digits and NA for null.
std::string json_rows_as_tsv(const Json& rows, int digits);

}  // namespace dnamamba::io
