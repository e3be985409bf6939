#include "io/base/units.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <initializer_list>
#include <optional>

#include "io/base/error.hpp"

namespace dnamamba::io {
namespace {

struct Unit {
  std::string_view name;
  double size;
};

std::optional<double> parse_with_unit(std::string_view text, std::initializer_list<Unit> units) {
  double number = 0;
  const auto [end, status] = std::from_chars(text.begin(), text.end(), number);
  if (status != std::errc{} || !std::isfinite(number) || number < 0) return std::nullopt;
  for (const Unit& unit : units) {
    if (unit.name == std::string_view(end, text.end())) return number * unit.size;
  }
  return std::nullopt;
}

// Units go from largest to smallest.
std::string format_with_unit(double value, std::initializer_list<Unit> units) {
  const Unit* unit = units.begin();
  while (value < unit->size && unit + 1 != units.end()) ++unit;
  const double scaled = value / unit->size;
  return scaled < 100 ? fmt::format("{:.3g} {}", scaled, unit->name) : fmt::format("{:.0f} {}", scaled, unit->name);
}

}  // namespace

int64_t parse_count(std::string_view text) {
  const auto count = parse_with_unit(
      text, {{"", 1}, {"k", 1e3}, {"K", 1e3}, {"M", 1e6}, {"G", 1e9}, {"Ki", 0x1p10}, {"Mi", 0x1p20}, {"Gi", 0x1p30}});
  if (!count || *count > 0x1p53 || std::abs(*count - std::round(*count)) > 1e-3) {
    throw UsageError(fmt::format("'{}' is not a count; write it like 1024, 16k, 1.5M or 64Ki", text));
  }
  return std::llround(*count);
}

int64_t parse_bytes(std::string_view text) {
  return parse_count(text.ends_with('B') ? text.substr(0, text.size() - 1) : text);
}

double parse_duration(std::string_view text) {
  const auto seconds = parse_with_unit(text, {{"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}});
  if (!seconds || *seconds <= 0) {
    throw UsageError(fmt::format("'{}' is not a duration; write it like 30s, 8m, 2h or 1d", text));
  }
  return *seconds;
}

double parse_number(std::string_view text) {
  const auto number = parse_with_unit(text, {{"", 1}});
  if (!number) throw UsageError(fmt::format("'{}' is not a number of 0 or more; write it like 0.5 or 8e-3", text));
  return *number;
}

std::string format_bases(double bases) {
  return format_with_unit(bases, {{"Gbp", 1e9}, {"Mbp", 1e6}, {"kbp", 1e3}, {"bp", 1}});
}

std::string format_bytes(double bytes) {
  return format_with_unit(bytes, {{"GiB", 0x1p30}, {"MiB", 0x1p20}, {"KiB", 0x1p10}, {"bytes", 1}});
}

std::string format_duration(double seconds) {
  return format_with_unit(seconds, {{"days", 86400}, {"h", 3600}, {"min", 60}, {"s", 1}});
}

std::string count_of(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace dnamamba::io
