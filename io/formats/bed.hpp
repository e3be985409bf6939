#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/base/line_reader.hpp"
#include "io/sequence/genome.hpp"

namespace dnamamba::io {

enum class Part : uint8_t { train, valid, test };
inline constexpr std::array<std::string_view, 3> kPartNames{"train", "valid", "test"};

inline constexpr size_t kBedStrandColumn = 5;

// In any letter case, and also `training`, `val` and `validation`.
std::optional<Part> part_named(std::string_view word);

// Between tabs if it has any, so that a name may hold spaces or be empty.
std::vector<std::string_view> bed_columns(std::string_view line);
bool is_bed_comment(std::string_view line);

// + or -, Ensembl's 1 or -1, or a word for none, which is read forward: a dot, *, NA or nothing.
std::optional<Strand> strand_named(std::string_view word);

// Fails with the current line.
Range parse_interval(const LineReader& lines, std::string_view start, std::string_view end);

// The message for an interval that ends past its contig.
std::string past_contig_end(int64_t end, std::string_view contig, int64_t length);

struct BedRow {
  Interval interval;
  int64_t line = 0;
  std::optional<Part> part;         // where a later column says train, valid or test
  std::string name;                 // the fourth column, unless it is a dot
  Strand strand = Strand::forward;  // the sixth
  bool has_strand = false;
};

// Rows in file order, each checked against the genome and never clamped.
std::vector<BedRow> read_bed_rows(const std::string& path, const Genome& genome);

// The same for training: there is at least one, and all or none have a part.
std::vector<BedRow> read_bed(const std::string& path, const Genome& genome);

}  // namespace dnamamba::io
