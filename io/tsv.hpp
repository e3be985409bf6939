#pragma once

#include <string>
#include <string_view>

namespace dnamamba::io {

// With control characters written as \x09 and so on, for readers that only split at tabs.
std::string plain_field(std::string_view text);

// A TSV field that pandas, R and spreadsheets read back as one piece of text.
std::string tsv_field(std::string_view text);

// A table padded with spaces, for people to read.
std::string align_columns(std::string_view tsv);

}  // namespace dnamamba::io
