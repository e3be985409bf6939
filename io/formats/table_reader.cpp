#include "io/formats/table_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "io/base/error.hpp"
#include "io/base/fields.hpp"
#include "io/base/tsv.hpp"
#include "io/formats/alignment_reference.hpp"
#include "io/sequence/original.hpp"

namespace dnamamba::io {
namespace {

// Each in order of preference. BED's columns go by their numbers.
Cells sequence_names() { return {"sequence", "seq"}; }
Cells contig_names() { return {"chrom", "chr", "contig"}; }
Cells start_names() { return {"start", "chromStart"}; }
Cells end_names() { return {"end", "chromEnd", "stop"}; }
Cells id_names() { return {"id", "name"}; }
Cells label_names() { return {"label", "labels", "target", "class", "value", "4", "5"}; }

constexpr const char* kBedStrand = "6";

// BED has no header, so its columns are named from the first row.
SheetHeader bed_header(std::string_view line, const std::vector<std::string_view>& fields) {
  constexpr size_t kMostColumns = 256;
  SheetHeader header{line.find('\t') == std::string_view::npos ? ' ' : '\t', {"chrom", "start", "end"}};
  for (size_t i = header.columns.size(); i < fields.size(); ++i) {
    // Val is a tRNA.
    const bool is_split = part_named(fields[i]) && fields[i] != "Val" && !header.has("split");
    header.columns.push_back(is_split ? "split" : std::to_string(i + 1));
  }
  header.columns.resize(std::max(fields.size(), kMostColumns));
  return header;
}

// BED has no title, so a line above its first row is a bad row, or a header whose columns we would mistake.
auto bed_finder() {
  return [stray = int64_t{0}](const LineReader& lines, std::string_view line) mutable -> std::optional<SheetHeader> {
    if (is_bed_comment(line)) return std::nullopt;
    const std::vector<std::string_view> fields = bed_columns(line);
    if (fields.size() < 3 || !is_digits(fields[1]) || !is_digits(fields[2])) {
      if (stray == 0) stray = lines.line_number();
      return std::nullopt;
    }
    if (stray == 0) return bed_header(line, fields);
    throw Error(
        fmt::format("{}: line {}: expected a BED row of a contig and two plain whole numbers, or a header with the "
                    "columns chrom, start and end (0-based)",
                    lines.file().name, stray));
  };
}

SheetFormat table_format(const Cells& label_columns, bool has_reference) {
  SheetFormat format{.optional = label_columns.empty() ? label_names() : label_columns,
                     .keeps_unused_rows = true,
                     .implied_header = bed_finder()};
  format.optional.insert(format.optional.end(), {"id", "name", "strand", kBedStrand, "split"});
  for (const std::string& name : sequence_names()) format.layouts.push_back({name});
  for (const std::string& contig : contig_names()) {
    for (const std::string& start : start_names()) {
      for (const std::string& end : end_names()) format.layouts.push_back({contig, start, end});
    }
  }
  if (!has_reference) return format;
  for (const std::string& name : id_names()) format.layouts.push_back({name});
  return format;
}

}  // namespace

bool is_sequence_table(std::unique_ptr<LineReader> lines) {
  constexpr size_t kFewestBases = 8;
  constexpr int kRowsTried = 16;
  SheetFormat format;
  for (const std::string& name : sequence_names()) format.layouts.push_back({name});
  SheetReader sheet(std::move(lines), format);
  // The header alone does not tell, because one of our own tables may have a row for a record named `seq`.
  for (int tried = 0; tried < kRowsTried; ++tried) {
    const std::optional<SheetRow> row = sheet.next();
    if (!row) break;
    const std::string& cell = row->cells.begin()->second;
    if (cell.size() >= kFewestBases && Bases().append(cell) == std::string::npos) return true;
  }
  return false;
}

TableReader::TableReader(std::unique_ptr<LineReader> lines, AlignmentReference* reference, const Cells& label_columns,
                         Originals originals)
    : sheet_(std::move(lines), table_format(label_columns, reference != nullptr)),
      reference_(reference),
      originals_(originals),
      label_columns_(label_columns) {
  if (!is_table()) return;
  sheet_.note_unused_columns();
  const std::string& name = sheet_.lines().file().name;
  sequence_column_ = column_among(sequence_names());
  start_column_ = column_among(start_names());
  end_column_ = column_among(end_names());
  if (!start_column_.empty() && !end_column_.empty()) contig_column_ = column_among(contig_names());
  id_column_ = column_among(id_names());
  if (sequence_column_.empty() && reference_ == nullptr)
    throw Error(name + ": its rows are intervals, as in BED; give their genome with --reference");
  for (const std::string& column : label_columns_) {
    if (!sheet_.header()->has(column)) throw Error(fmt::format("{}: it has no column '{}'", name, column));
  }
  if (const std::string usual = column_among(label_names()); label_columns_.empty() && !usual.empty())
    label_columns_ = {usual};
}

std::string TableReader::column_among(const Cells& names) const {
  const auto found =
      std::find_if(names.begin(), names.end(), [&](const auto& name) { return sheet_.header()->has(name); });
  return found == names.end() ? "" : *found;
}

std::string TableReader::interval_letters(const SheetRow& cells, TableRow& row) const {
  const Range range = parse_interval(sheet_.lines(), cells[start_column_], cells[end_column_]);
  const int64_t length = reference_->length(row.contig);
  if (length < 0) {
    sheet_.fail(cells, fmt::format("contig '{}' is not in {}, which starts with '{}'; use the same names in both",
                                   row.contig, reference_->name(), reference_->first_contig()));
  }
  if (range.end > length) sheet_.fail(cells, past_contig_end(range.end, row.contig, length));
  std::optional<Strand> strand = strand_named(cells["strand"]);
  if (sheet_.header()->has(kBedStrand) && std::ranges::count(label_columns_, kBedStrand) == 0)
    strand = strand_named(cells[kBedStrand]).value_or(Strand::forward);
  if (!strand) sheet_.fail(cells, fmt::format("its strand is '{}'; write +, - or a dot", cells["strand"]));
  row.start = range.start;
  if (!row.has_id) row.record.id = fmt::format("{}:{}-{}", row.contig, range.start, range.end);
  const Bases bases = packed(reference_->fetch(row.contig, range));
  return bases.letters({0, bases.size()}, *strand);
}

std::string TableReader::letters_of(const SheetRow& cells, TableRow& row) {
  if (!sequence_column_.empty()) {
    std::optional<std::string> letters = kmer_words_.sequence_in(cells.unless_missing(sequence_column_));
    if (!letters)
      sheet_.fail(cells, "earlier rows are overlapping k-mers, but these do not overlap; write whole sequences");
    return std::move(*letters);
  }
  if (!contig_column_.empty()) return interval_letters(cells, row);
  const std::string id = cells[id_column_];
  const int64_t length = reference_->length(id);
  if (length < 0) {
    sheet_.fail(cells,
                fmt::format("{} has no sequence '{}'; its first is '{}'. Did a spreadsheet turn the name into a date?",
                            reference_->name(), id, reference_->first_contig()));
  }
  return reference_->fetch(id, {0, length});
}

std::optional<TableRow> TableReader::next_row() {
  std::optional<SheetRow> cells = sheet_.next();
  while (cells && !contig_column_.empty() && is_bed_comment((*cells)[contig_column_]) &&
         !is_digits((*cells)[start_column_]))
    cells = sheet_.next();
  if (!cells) return std::nullopt;

  ++rows_;
  const std::string id = (*cells)[id_column_];
  TableRow row{.record = {id.empty() ? std::to_string(rows_) : id},
               .line = cells->line,
               .has_id = !id.empty(),
               .contig = (*cells)[contig_column_]};
  if (sheet_.header()->has("split")) row.split = (*cells)["split"];
  for (const std::string& column : label_columns_) row.labels.push_back((*cells)[column]);
  std::string letters = letters_of(*cells, row);
  const size_t refused = row.record.bases.append(letters);
  if (refused != std::string::npos) sheet_.fail(*cells, describe_non_base(letters[refused]));
  if (originals_ == Originals::kept) {
    std::erase_if(letters, [](char letter) { return letter <= ' '; });
    row.record.original = std::make_shared<Original>(
        Original{.header = plain_field(row.record.id), .letters = letters, .is_fasta = true});
  }
  return row;
}

std::optional<Record> TableReader::next() {
  std::optional<TableRow> row = next_row();
  return row ? std::optional(std::move(row->record)) : std::nullopt;
}

}  // namespace dnamamba::io
