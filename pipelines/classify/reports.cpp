#include "pipelines/classify/reports.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "io/base/text.hpp"
#include "io/formats/kraken_report.hpp"
#include "io/sequence/lineage.hpp"

namespace dnamamba::pipelines {
namespace {

// A rank between Kraken's takes the letter above it and its distance from that.
struct RankCode {
  char letter = 'R';
  int distance = 0;

  [[nodiscard]] RankCode below(const io::Taxon& taxon, bool is_class) const {
    if (const auto rank = io::main_rank(io::lower_case(taxon.rank))) return {"DKPCOFGS"[*rank]};
    if (is_class && taxon.rank.empty() && letter != 'S') return {'S'};
    return {letter, distance + 1};
  }

  [[nodiscard]] std::string text() const { return letter + (distance == 0 ? "" : std::to_string(distance)); }
};

// Which of them to show: the domains and those with the most calls of their own, less ancestors that add nothing to
// their one child.
std::vector<bool> worth_showing(const std::vector<Composition::Clade>& clades) {
  constexpr size_t kMostRows = 16;
  std::vector<size_t> rows;
  for (size_t i = 0; i < clades.size(); ++i) {
    const bool repeats_child =
        i + 1 < clades.size() && clades[i + 1].depth > clades[i].depth && clades[i + 1].calls == clades[i].calls;
    if (!repeats_child) rows.push_back(i);
  }
  std::ranges::sort(rows, {}, [&](size_t i) {
    return std::tuple(-(clades[i].depth == 1 ? clades[i].calls : clades[i].direct_calls), -clades[i].calls, i);
  });
  std::vector<bool> shown(clades.size());
  for (size_t i = 0; i < std::min(rows.size(), kMostRows); ++i) shown[rows[i]] = true;
  return shown;
}

}  // namespace

std::string kraken_report(const Composition& composition, Shard shard) {
  const Composition::Outcomes& outcomes = composition.outcomes();
  std::vector<io::KrakenReport::Row> rows{
      {.taxid = 0, .calls = outcomes.unclassified, .direct_calls = outcomes.unclassified},
      {.taxid = 1, .calls = outcomes.leaf + outcomes.ancestor}};
  const io::Taxonomy& taxonomy = composition.classifier().taxonomy;
  std::vector<RankCode> lineage(1);
  for (const Composition::Clade& clade : composition.clades()) {
    lineage.resize(clade.depth);
    lineage.push_back(lineage.back().below(taxonomy[clade.taxon], taxonomy.is_class(clade.taxon)));
    rows.push_back({taxonomy[clade.taxon].name, lineage.back().text(), taxonomy.number(clade.taxon), clade.calls,
                    clade.direct_calls, static_cast<size_t>(clade.depth)});
  }
  if (shard.count > 1) rows.push_back({.name = shard.mark(), .rank = "-", .depth = 1});
  io::KrakenReport report;
  report.add(rows);
  return report.text();
}

std::string composition_summary(const Composition& composition) {
  std::string text = fmt::format("{:>8}{:>12}  taxon", "%", composition.unit() + 's');
  const auto add_row = [&](int64_t calls, size_t indent, const std::string& name) {
    text += fmt::format("\n{:8.2f}{:12}  {:{}}{}", 100 * composition.share(calls), calls, "", 2 * indent, name);
  };
  add_row(composition.outcomes().unclassified, 0, io::kUnclassified);
  const std::vector<Composition::Clade> clades = composition.clades();
  const std::vector<bool> shown = worth_showing(clades);
  std::vector<int> depths_above;
  int64_t hidden_taxa = 0;
  for (size_t i = 0; i < clades.size(); ++i) {
    const Composition::Clade& clade = clades[i];
    std::erase_if(depths_above, [&](int depth) { return depth >= clade.depth; });
    if (!shown[i]) {
      hidden_taxa += clade.direct_calls > 0 ? 1 : 0;
      continue;
    }
    add_row(clade.calls, depths_above.size(), composition.classifier().taxonomy[clade.taxon].name);
    if (clade.may_be_noise())
      text += fmt::format("  (within its false-positive rate of up to {:.2f}%)", 100 * clade.noise_ceiling);
    depths_above.push_back(clade.depth);
  }
  if (hidden_taxa > 0) text += fmt::format("\n{:22}and {} more, which --report lists", "", hidden_taxa);
  const Classifier& classifier = composition.classifier();
  if (!clades.empty() && !clades[0].false_positive_rate && classifier.takes_reads && !classifier.index)
    text += "\nthe model has no false-positive rates, so small shares are not flagged and may be noise";
  return text;
}

}  // namespace dnamamba::pipelines
