#include "pipelines/datasets/labelled_rows.hpp"

#include <fmt/format.h>

#include <unordered_map>

#include "io/base/checksum.hpp"
#include "io/base/error.hpp"
#include "io/base/log.hpp"
#include "io/base/units.hpp"
#include "io/formats/alignment_reference.hpp"
#include "io/formats/table_reader.hpp"

namespace dnamamba::pipelines {
namespace {

void add_table(const std::string& name, io::TableReader& reader, LabelledRows& table) {
  std::unordered_map<std::string, size_t> by_id;
  int64_t number = 0, without_bases = 0;
  table.genome.files.push_back(name);
  while (std::optional<io::TableRow> row = reader.next_row()) {
    ++number;
    io::Bases& bases = row->record.bases;
    if (bases.known_bases({0, bases.size()}) == 0) {
      ++without_bases;
      continue;
    }
    io::Checksum checksum;
    bases.add_to(checksum);
    bases.shrink_to_fit();
    table.genome.contigs.push_back({std::to_string(number), std::move(bases), table.genome.files.size() - 1});
    const LabelledRows::Row& added = table.rows.emplace_back(
        LabelledRows::Row{row->line, std::move(row->labels), io::part_named(row->split.value_or("")), row->contig,
                          row->start, checksum.finish()});
    if (row->split && !added.part)
      table.fail(table.rows.size() - 1,
                 fmt::format("its split is '{}'; write train, valid or test on every row", *row->split));
    if (!row->has_id) continue;
    const LabelledRows::Row& first = table.rows[by_id.emplace(row->record.id, table.rows.size() - 1).first->second];
    if (first.checksum == added.checksum && first.labels != added.labels) {
      table.fail(table.rows.size() - 1,
                 fmt::format("'{}' has another label on line {}; give it one row", row->record.id, first.line));
    }
  }
  if (number == without_bases) throw Error(name + ": it has no row with an A, C, G or T");
  if (without_bases > 0)
    io::warn(fmt::format("{}: left out {} without an A, C, G or T", name, io::count_of(without_bases, "row")));
}

}  // namespace

void LabelledRows::fail(size_t row, std::string_view message) const {
  throw Error(fmt::format("{}: line {}: {}", genome.files[genome.contigs[row].file], rows[row].line, message));
}

LabelledRows read_labelled_rows(const std::vector<std::string>& paths, const std::string& reference,
                                const std::vector<std::string>& label_columns) {
  const auto genome = reference.empty() ? nullptr : std::make_unique<io::AlignmentReference>(reference);
  LabelledRows table{.label_columns = label_columns};
  for (const std::string& path : paths) {
    const std::string name = io::input_name(path);
    io::TableReader reader(std::make_unique<io::LineReader>(io::InputFile(path)), genome.get(), label_columns);
    if (!reader.is_table()) {
      throw Error(name +
                  ": expected CSV or TSV with the columns sequence and label, or with --reference either BED or the "
                  "columns id and label");
    }
    if (reader.label_columns().empty())
      throw Error(name + ": it has no column of labels; call it `label`, or name it with --label-column");
    if (label_columns.empty())
      io::note(fmt::format("{}: the labels are in column '{}'; --label-column names another", name,
                           reader.label_columns()[0]));
    add_table(name, reader, table);
  }
  return table;
}

}  // namespace dnamamba::pipelines
