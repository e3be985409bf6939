#include "io/formats/bed.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "io/base/error.hpp"
#include "io/base/fields.hpp"
#include "io/base/line_reader.hpp"
#include "io/base/text.hpp"

namespace dnamamba::io {
namespace {

using Fields = std::vector<std::string_view>;
using ContigIndex = std::multimap<std::string_view, size_t>;

int64_t parse_coordinate(const LineReader& lines, std::string_view text) {
  const int64_t value = parse_integer(text).value_or(-1);
  if (value < 0) {
    lines.fail(
        fmt::format("'{}' is not a coordinate; write plain whole numbers from 0, and start a header with '#'", text));
  }
  return value;
}

// The contig, the start and the end: between tabs, unless the row was typed with other blanks among them.
Fields place_fields(std::string_view line, const Fields& columns) {
  const bool has_tabs = columns.size() >= 3 && !columns[1].empty() && !columns[2].empty() && !columns[0].empty() &&
                        columns[0].find(' ') == std::string_view::npos;
  return has_tabs ? columns : split_fields(line, kBlanks);
}

std::optional<Part> find_part(const Fields& fields) {
  for (size_t i = 3; i < fields.size(); ++i) {
    const Fields words = split_fields(fields[i], " ");
    if (const auto part = part_named(words.size() == 1 ? words[0] : "")) return part;
  }
  return std::nullopt;
}

// Where genomes share a contig name, the row must end with its file's name, as split.bed's do.
size_t find_contig(const LineReader& lines, std::string_view line, std::string_view name, const Genome& genome,
                   ContigNames& names, const ContigIndex& index) {
  const auto [first, end] = index.equal_range(names.find(std::string(name)).value_or(std::string(name)));
  if (first == end) {
    lines.fail(fmt::format("contig '{}' is not in the genome, which has {}; use the same names in both", name,
                           genome.some_names()));
  }
  if (std::next(first) == end) return first->second;
  for (auto match = first; match != end; ++match) {
    if (line.ends_with('\t' + genome.files[genome.contigs[match->second].file])) return match->second;
  }
  lines.fail(fmt::format("several genomes have a contig '{}'; add a last column with the path of the one meant", name));
}

}  // namespace

std::optional<Part> part_named(std::string_view word) {
  static const std::map<std::string, Part> parts{{"train", Part::train},      {"training", Part::train},
                                                 {"valid", Part::valid},      {"val", Part::valid},
                                                 {"validation", Part::valid}, {"test", Part::test}};
  const auto found = parts.find(lower_case(word));
  return found == parts.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::string_view> bed_columns(std::string_view line) {
  if (line.find('\t') == std::string_view::npos) return split_fields(line, " ");
  Fields columns;
  for (size_t start = 0; start <= line.size();) {
    const std::string_view column = line.substr(start, line.find('\t', start) - start);
    start += column.size() + 1;
    columns.push_back(trim(column));
  }
  return columns;
}

bool is_bed_comment(std::string_view line) {
  line = trim(line);
  const std::string_view word = line.substr(0, line.find_first_of(kBlanks));
  return word.starts_with('#') || word == "track" || word == "browser";
}

std::optional<Strand> strand_named(std::string_view word) {
  if (word == "-" || word == "-1") return Strand::reverse;
  if (word.empty() || word == "+" || word == "1" || word == "+1" || word == "." || word == "*" || word == "NA")
    return Strand::forward;
  return std::nullopt;
}

Range parse_interval(const LineReader& lines, std::string_view start, std::string_view end) {
  const Range range{parse_coordinate(lines, start), parse_coordinate(lines, end)};
  if (range.length() <= 0) lines.fail(fmt::format("start {} is not before end {}", range.start, range.end));
  return range;
}

std::string past_contig_end(int64_t end, std::string_view contig, int64_t length) {
  return fmt::format("end {} is past the {} bases of '{}'; is it another assembly?", end, length, contig);
}

std::vector<BedRow> read_bed_rows(const std::string& path, const Genome& genome) {
  ContigIndex index;
  for (size_t i = 0; i < genome.contigs.size(); ++i) index.emplace(genome.contigs[i].name, i);

  ContigNames names = genome.names();
  std::vector<BedRow> rows;
  LineReader lines{InputFile(path)};
  for (; !lines.done(); lines.advance()) {
    const std::string_view line = lines.whole_line();
    if (line.find('\0') != std::string_view::npos) {
      lines.fail(
          fmt::format("expected BED in ASCII or UTF-8, but it looks like {}", lines.file().format_description()));
    }
    if (is_bed_comment(line)) continue;
    const Fields columns = bed_columns(line), fields = place_fields(line, columns);
    if (fields.size() < 3) lines.fail("a BED row needs a contig, a start and an end, separated by tabs");
    const Range range = parse_interval(lines, fields[1], fields[2]);
    const size_t contig = find_contig(lines, line, fields[0], genome, names, index);
    const int64_t length = genome.contigs[contig].bases.size();
    if (range.end > length) lines.fail(past_contig_end(range.end, fields[0], length));
    BedRow& row = rows.emplace_back(BedRow{{contig, range}, lines.line_number(), find_part(columns)});
    if (columns.size() > 3 && columns[3] != ".") row.name = columns[3];
    if (columns.size() <= kBedStrandColumn) continue;
    const std::string_view sign = columns[kBedStrandColumn];
    row.strand = strand_named(sign).value_or(Strand::forward);
    row.has_strand = row.strand == Strand::reverse || sign == "+" || sign == "+1" || sign == "1";
  }
  return rows;
}

std::vector<BedRow> read_bed(const std::string& path, const Genome& genome) {
  std::vector<BedRow> rows = read_bed_rows(path, genome);
  if (rows.empty()) throw Error(fmt::format("{}: it holds no intervals", input_name(path)));
  const auto unlabelled = std::find_if(rows.begin(), rows.end(), [](const BedRow& row) { return !row.part; });
  if (unlabelled == rows.end()) return rows;
  // A few such words are names, like the tRNA Val. Many are labels with a gap in them.
  if (2 * std::count_if(rows.begin(), rows.end(), [](const BedRow& row) { return row.part.has_value(); }) >=
      std::ssize(rows)) {
    throw Error(fmt::format("{}: line {}: other rows say train, valid or test and this does not; label all or none",
                            input_name(path), unlabelled->line));
  }
  for (BedRow& row : rows) row.part.reset();
  return rows;
}

}  // namespace dnamamba::io
