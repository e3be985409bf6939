#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "io/base/checksum.hpp"
#include "io/base/error.hpp"
#include "io/base/log.hpp"
#include "io/base/text.hpp"
#include "io/formats/bed.hpp"
#include "io/sequence/range_index.hpp"
#include "pipelines/datasets/base_labels.hpp"

namespace dnamamba::pipelines {
namespace {

constexpr const char* kOnlyClass = "interval";

// Names that no two rows share, as a peak caller's, are ids and not classes.
void give_rows_classes(std::vector<io::BedRow>& rows, const std::string& file, const models::Card* model) {
  std::set<std::string> names;
  for (const io::BedRow& row : rows) names.insert(row.name);
  const bool are_known = model != nullptr && std::ranges::count(model->classes, rows[0].name) > 0;
  const bool are_ids = !are_known && rows.size() > 1 && names.size() == rows.size();
  if (are_ids) io::note(file + ": no two rows share a name, so all are taken for one class");
  const bool has_one_class = are_ids || names == std::set<std::string>{""};
  for (io::BedRow& row : rows) {
    if (has_one_class) row.name = model != nullptr && model->classes.size() == 1 ? model->classes[0] : kOnlyClass;
    if (row.name.empty())
      throw Error(fmt::format("{}: line {}: other rows name a class and this does not", file, row.line));
  }
}

std::vector<std::string> classes_of(const std::vector<io::BedRow>& rows, const std::string& file) {
  std::map<std::string, std::string> by_lower_case;
  for (const io::BedRow& row : rows) {
    const std::string& name = by_lower_case.emplace(io::lower_case(row.name), row.name).first->second;
    if (name != row.name)
      throw Error(
          fmt::format("{}: line {}: '{}' was '{}' before; spell a class one way", file, row.line, row.name, name));
    if (by_lower_case.size() > models::kMostIntervalClasses) {
      throw Error(
          fmt::format("{}: its fourth column names more than {} classes; for one class, keep only three columns", file,
                      models::kMostIntervalClasses));
    }
  }
  std::vector<std::string> classes;
  classes.reserve(by_lower_case.size());
  for (const auto& [lower, name] : by_lower_case) classes.push_back(name);
  return classes;
}

class IntervalLabels : public BaseLabels {
 public:
  IntervalLabels(const std::string& path, const io::Genome& sequences, const models::Card* model) {
    const std::string file = io::input_name(path);
    std::vector<io::BedRow> rows = io::read_bed_rows(path, sequences);
    if (rows.empty()) throw Error(file + ": it holds no intervals");
    give_rows_classes(rows, file, model);
    card.classes = model != nullptr ? model->classes : classes_of(rows, file);
    card.stranded =
        model != nullptr ? model->stranded : std::ranges::count(rows, io::Strand::reverse, &io::BedRow::strand) > 0;

    std::vector<std::vector<Mark>> marks(sequences.contigs.size());
    anchors.resize(marks.size());
    for (const io::BedRow& row : rows) {
      const auto& [contig, range] = row.interval;
      const int64_t column = std::ranges::find(card.classes, row.name) - card.classes.begin();
      if (column == std::ssize(card.classes)) {
        throw Error(fmt::format("{}: line {}: the model has no class '{}', but {}", file, row.line, row.name,
                                fmt::join(card.classes, ", ")));
      }
      if (!card.stranded || row.strand == io::Strand::forward) marks[contig].push_back({range, column});
      if (card.stranded && (row.strand == io::Strand::reverse || !row.has_strand))
        marks[contig].push_back({range, column + std::ssize(card.classes)});
      anchors[contig].push_back(std::midpoint(range.start, range.end));
    }
    io::Checksum sum;
    for (const std::string& name : card.classes) sum.add(name).add("\n");
    for (size_t i = 0; i < marks.size(); ++i) {
      if (!marks[i].empty()) contigs.push_back({i, {0, sequences.contigs[i].bases.size()}});
      sum.add_values<Mark>(marks[i]).add("\n");
      marks_.emplace_back(std::move(marks[i]));
    }
    checksum = sum.finish();
  }

 private:
  struct Mark {
    io::Range range;
    int64_t column = 0;

    [[nodiscard]] io::Range span() const { return range; }
  };

  void paint(const LabelRows& rows) const override {
    marks_[rows.window.contig].for_each_in(rows.window.range, [&](const Mark& mark) {
      const io::Range seen = io::overlap(mark.range, rows.window.range);
      for (int64_t at = seen.start; at < seen.end; ++at) rows.set(at, mark.column, 1);
    });
  }

  std::vector<io::RangeIndex<Mark>> marks_;
};

}  // namespace

std::unique_ptr<BaseLabels> read_interval_labels(const std::string& path, const io::Genome& genome,
                                                 const models::Card* model) {
  return std::make_unique<IntervalLabels>(path, genome, model);
}

}  // namespace dnamamba::pipelines
