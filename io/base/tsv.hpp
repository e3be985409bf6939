#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace dnamamba::io {

// With control characters written as \x09 and so on, for readers that only split at tabs.
std::string plain_field(std::string_view text);

// A TSV field that pandas, R and spreadsheets read back as one piece of text. What a spreadsheet would run
// as a formula gets a leading apostrophe.
std::string tsv_field(std::string_view text);
void append_tsv_field(std::string& line, std::string_view text);

// The cells of a small table that was written with `tsv_field`, header first. None may be empty.
std::vector<std::vector<std::string>> read_own_table(const std::string& path);

// A table padded with spaces, for people to read.
std::string align_columns(std::string_view tsv);

}  // namespace dnamamba::io
