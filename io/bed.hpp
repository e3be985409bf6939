#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/genome.hpp"

namespace dnamamba::io {

enum class Part : uint8_t { train, valid, test };
inline constexpr std::array<std::string_view, 3> kPartNames{"train", "valid", "test"};

// In any letter case, and also `training`, `val` and `validation`.
std::optional<Part> part_named(std::string_view word);

struct BedRow {
  Interval interval;
  std::optional<Part> part;  // where a later column says train, valid or test
};

// Rows in file order, each checked against the genome and never clamped.
std::vector<BedRow> read_bed(const std::string& path, const Genome& genome);

}  // namespace dnamamba::io
