// Counts, sizes and durations as people type and read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace dnamamba::io {

// A whole number such as 1024, 1.5M, 1e9 or 64Ki. Throws UsageError, as do the other parsers.
int64_t parse_count(std::string_view text);
// A count that may end in B: 8G, 8GB, 8GiB.
int64_t parse_bytes(std::string_view text);
// 30s, 8m, 2h or 1.5d, in seconds.
double parse_duration(std::string_view text);
double parse_number(std::string_view text);

std::string format_bases(double bases);
std::string format_bytes(double bytes);
std::string format_duration(double seconds);
// "1 record", "2 records"
std::string count_of(int64_t count, std::string_view noun);

}  // namespace dnamamba::io
