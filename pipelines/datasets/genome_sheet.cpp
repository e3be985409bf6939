#include "pipelines/datasets/genome_sheet.hpp"

#include <fmt/format.h>

#include "io/base/fields.hpp"

namespace dnamamba::pipelines {

io::Sheet read_genome_sheet(const std::string& path) {
  return {path,
          {"file"},
          {"class", "taxid", "lineage", "extent", "parent", "rank", "genome", "split"},
          {{"class", {"label"}},
           {"file", {"path", "fasta", "filename"}},
           {"taxid", {"tax_id", "ncbi_taxid"}},
           {"lineage", {"gtdb_taxonomy", "classification"}}}};
}

// pandas writes a column of whole numbers with gaps as 9606.0.
int64_t taxid_of(const io::Sheet& sheet, const io::Sheet::Row& row) {
  const std::string cell = row.unless_missing("taxid");
  if (cell.empty()) return 0;
  const int64_t taxid = io::parse_integer(cell.ends_with(".0") ? cell.substr(0, cell.size() - 2) : cell).value_or(0);
  if (taxid < 1) sheet.fail(row, fmt::format("'{}' is not a taxid; write a plain whole number, such as 9606", cell));
  return taxid;
}

std::optional<io::Part> part_of(const io::Sheet& sheet, const io::Sheet::Row& row) {
  const std::string split = row.unless_missing("split");
  const std::optional<io::Part> part = io::part_named(split);
  if (!split.empty() && !part)
    sheet.fail(row, fmt::format("its split is '{}'; write train, valid or test, or leave it empty", split));
  return part;
}

}  // namespace dnamamba::pipelines
