#include "pipelines/explain/explained_records.hpp"

#include <fmt/format.h>

#include "io/base/error.hpp"
#include "io/base/log.hpp"
#include "io/base/units.hpp"
#include "pipelines/engine/intake.hpp"

namespace dnamamba::pipelines {

ExplainedRecords::ExplainedRecords(const io::FragmentSource& source, const models::Card& card) {
  // Records times the longest: an array of them takes 1 GiB.
  constexpr int64_t kMostBases = int64_t{1} << 26U;
  while (const std::optional<io::Fragment> fragment = source()) {
    const auto& [id, bases] = std::tie(fragment->first.id, fragment->first.bases);
    if (bases.size() > kLongestExplained)
      throw Error(fmt::format("'{}' has {} bases, and explain takes at most {}; cut out the part that matters", id,
                              bases.size(), kLongestExplained));
    check_length(bases.size(), card.aligned_length, "'" + id + "'");
    all_.push_back({id, bases.letters({0, bases.size()})});
    longest_ = std::max(longest_, bases.size());
    if (std::ssize(all_) * longest_ > kMostBases)
      throw Error("the arrays would hold more than the limit of 64Mi bases; divide the input");
  }
}

void ExplainedRecords::explain(const Mutagenesis& mutagenesis) {
  io::Progress progress;
  for (size_t i = 0; i < all_.size(); ++i) {
    ExplainedRecord& record = all_[i];
    if (record.letters.find_first_not_of('N') != std::string::npos)
      record.explanation = mutagenesis.explain(io::packed(record.letters));
    progress.show(static_cast<double>(i + 1) / static_cast<double>(all_.size()),
                  io::count_of(static_cast<int64_t>(i + 1), "sequence"));
  }
}

std::vector<float> ExplainedRecords::array_of(float (*value)(const ExplainedRecord&, int64_t, int64_t)) const {
  std::vector<float> values(all_.size() * io::kBaseCount * longest_);
  auto row = values.begin();
  for (const ExplainedRecord& record : all_) {
    for (int64_t base = 0; base < io::kBaseCount; ++base, row += longest_) {
      for (int64_t at = 0; at < std::ssize(record.letters); ++at)
        row[offset_of(record) + at] = record.letters[at] == 'N' ? 0 : value(record, at, base);
    }
  }
  return values;
}

std::vector<float> ExplainedRecords::scores() const {
  return array_of([](const ExplainedRecord& record, int64_t at, int64_t base) {
    return record.explanation.contributions[at * io::kBaseCount + base];
  });
}

std::vector<float> ExplainedRecords::one_hot() const {
  return array_of([](const ExplainedRecord& record, int64_t at, int64_t base) {
    return record.letters[at] == io::kBaseLetters[base] ? 1.F : 0.F;
  });
}

io::TableColumns ExplainedRecords::index_columns() {
  using enum io::CellKind;
  return {{"id", text}, {"length", integer}, {"offset", integer}, {"class", text}, {"answer", real}};
}

void ExplainedRecords::add_index_cells(io::RowCells& row, const ExplainedRecord& record) const {
  const auto& [class_name, answer, contributions] = record.explanation;
  row.text(record.id);
  row.integer(std::ssize(record.letters));
  row.integer(offset_of(record));
  row.text(contributions.empty() ? std::nullopt : std::optional<std::string_view>(class_name));
  row.real(contributions.empty() ? std::nullopt : std::optional(answer));
}

}  // namespace dnamamba::pipelines
