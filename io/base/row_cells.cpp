#include "io/base/row_cells.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "io/base/tsv.hpp"

namespace dnamamba::io {

// A run of short reads spends much of its time on its lines, so each cell is written in place.
TsvLine::TsvLine() {
  constexpr size_t kUsualBytes = 192;
  line_.reserve(kUsualBytes);
}

void TsvLine::text(std::optional<std::string_view> value) {
  append_tsv_field(line_, value.value_or("NA"));
  line_ += '\t';
}

void TsvLine::integer(int64_t value) {
  const fmt::format_int digits(value);
  line_.append(digits.data(), digits.size()) += '\t';
}

void TsvLine::optional_integer(std::optional<int64_t> value) { value ? integer(*value) : text({}); }

void TsvLine::decimal(std::optional<double> value) {
  if (!value) return text({});
  constexpr int64_t kMillion = 1'000'000;
  const double millionths = *value * kMillion, nearest = std::rint(millionths);
  // Near a tie, the product's own rounding could decide it.
  const bool is_plain_probability = !std::signbit(*value) && *value <= 1 && std::abs(millionths - nearest) < 0.499999;
  if (!is_plain_probability) {
    line_ += fmt::format("{:.6f}\t", *value);
    return;
  }
  // The million keeps the leading zeros, and the point then takes its place.
  const auto count = static_cast<int64_t>(nearest);
  std::array<char, 9> digits{count == kMillion ? '1' : '0'};
  std::to_chars(digits.begin() + 1, digits.end(), kMillion + count % kMillion);
  digits[1] = '.';
  digits.back() = '\t';
  line_.append(digits.data(), digits.size());
}

void TsvLine::real(std::optional<double> value) { line_ += value ? fmt::format("{:.6g}\t", *value) : "NA\t"; }

std::string TsvLine::take() {
  line_.pop_back();
  return std::move(line_);
}

}  // namespace dnamamba::io
