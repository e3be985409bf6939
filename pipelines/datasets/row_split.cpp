#include "pipelines/datasets/row_split.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "io/base/error.hpp"
#include "io/base/log.hpp"
#include "io/base/units.hpp"
#include "pipelines/datasets/held_out_rows.hpp"

namespace dnamamba::pipelines {
namespace {

using io::Part;

void assign_contigs(const LabelledRows& table, const std::string& option, const std::vector<std::string>& globs,
                    std::optional<Part> part, Parts& parts) {
  if (globs.empty()) return;
  std::set<std::string> names;
  for (const LabelledRows::Row& row : table.rows) names.insert(row.contig);
  if (names.contains("")) throw UsageError(option + " is for a table of intervals");
  io::Genome contigs;
  // As if from files of their own, so that every spelling of a contig matches.
  for (const std::string& name : names) contigs.contigs.push_back({.name = name, .file = contigs.contigs.size()});
  names.clear();
  for (const io::Interval& match : io::named_contigs(contigs, option, globs))
    names.insert(contigs.contigs[match.contig].name);
  for (size_t row = 0; row < parts.size(); ++row) {
    if (names.contains(table.rows[row].contig)) parts[row] = part;
  }
}

void warn_of_conflicts(const LabelledRows& table, const io::Intervals& training) {
  std::map<std::string_view, size_t> trained_on;
  int64_t conflicts = 0;
  for (const auto& [row, range] : training) {
    const size_t first = trained_on.emplace(table.rows[row].checksum, row).first->second;
    if (table.rows[first].labels != table.rows[row].labels) ++conflicts;
  }
  if (conflicts > 0)
    io::warn("another row gives the same sequence another label, for " + io::count_of(conflicts, "row"));
}

}  // namespace

io::Split split_rows(const LabelledRows& table, const Targets* classes, const io::SplitOptions& options) {
  Parts parts(table.rows.size());
  for (size_t row = 0; row < parts.size(); ++row)
    parts[row] = table.genome.contigs[row].file > 0 ? Part::valid : table.rows[row].part.value_or(Part::train);
  assign_contigs(table, "--valid-contigs", options.valid_contigs, Part::valid, parts);
  assign_contigs(table, "--test-contigs", options.test_contigs, Part::test, parts);
  assign_contigs(table, "--exclude-contigs", options.exclude_contigs, std::nullopt, parts);
  const io::Copies copies(table.genome.contigs);
  if (std::find(parts.begin(), parts.end(), Part::valid) == parts.end()) hold_out_rows(table, classes, copies, parts);

  io::Split split;
  const std::array lists{&split.train, &split.valid, &split.test};
  for (size_t row = 0; row < parts.size(); ++row) {
    if (parts[row]) lists[static_cast<size_t>(*parts[row])]->push_back(table.whole(row));
  }
  if (split.train.empty() || split.valid.empty()) {
    throw Error(fmt::format("{}: the split leaves no rows to {} on; give more rows, or change the split",
                            table.genome.files[0], split.train.empty() ? "train" : "validate"));
  }
  if (classes != nullptr) warn_of_conflicts(table, split.train);
  if (const int64_t leaks = std::ssize(leaking_rows(copies, parts)); leaks > 0) {
    io::warn("the same sequence, its reverse complement or a near copy is also trained on, for " +
             io::count_of(leaks, "held-out row") + ", whose metrics say nothing of new sequences");
  }
  return split;
}

}  // namespace dnamamba::pipelines
