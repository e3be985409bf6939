#include "pipelines/metrics/taxon_scores.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "pipelines/metrics/share.hpp"

namespace dnamamba::pipelines {

void TaxonScores::add(const TaxonRead& read, const models::Candidates& candidates) {
  const auto truth = static_cast<size_t>(read.sample.label);
  const models::Candidate& target = candidates[models::lowest_holding(candidates, taxonomy_, truth)];
  loss_ -= std::log(std::max(target.probability, std::numeric_limits<float>::min())) + target.log_other;
  if (read.kind == ReadKind::known && target.taxon == truth && target.probability > 0.5) ++known_and_likeliest_;

  const size_t call = call_taxon(candidates, kDefaultConfidence).taxon;
  Calls& calls = calls_[{read.kind, read.sample.view.length() >= models::kShortestLongRead}];
  ++calls.reads;
  if (!taxonomy_.contains(call, truth)) {
    ++calls.wrong;
  } else if (call != io::Taxonomy::kRoot) {
    ++(taxonomy_.is_class(call) ? calls.of_class : calls.above);
  }
  for (const models::Candidate& candidate : std::span(candidates).subspan(1)) {
    const auto after = std::ranges::upper_bound(kBinStarts, candidate.probability) - kBinStarts.begin();
    if (after == 0) continue;
    Bin& bin = bins_[after - 1];
    ++bin.taxa;
    bin.right += taxonomy_.contains(candidate.taxon, truth) ? 1 : 0;
    bin.probability += candidate.probability;
  }
}

TaxonScores::Calls TaxonScores::sum_of(std::optional<ReadKind> kind) const {
  Calls sum;
  for (const auto& [key, calls] : calls_) {
    if (kind && key.first != kind) continue;
    sum = {sum.reads + calls.reads, sum.of_class + calls.of_class, sum.above + calls.above, sum.wrong + calls.wrong};
  }
  return sum;
}

io::Json TaxonScores::metrics() const {
  const Calls all = sum_of({}), known = sum_of(ReadKind::known);
  return {{"valid_loss", loss_ * share_of(1, all.reads)},
          {"valid_known_named", share_of(known.of_class, known.reads)},
          {"valid_wrong", share_of(all.wrong, all.reads)},
          {"valid_reads", all.reads}};
}

std::string TaxonScores::summary() const {
  const Calls all = sum_of({}), known = sum_of(ReadKind::known);
  return fmt::format("of {} simulated reads, {:.1f}% get a wrong call; {:.1f}% of the known ones get their class",
                     all.reads, 100 * share_of(all.wrong, all.reads), 100 * share_of(known.of_class, known.reads));
}

// A guess would choose among the classes and "other".
Learning TaxonScores::learning() const {
  const int64_t reads = sum_of(ReadKind::known).reads;
  const double chance = 1 / static_cast<double>(taxonomy_.class_count() + 1);
  const double z = (static_cast<double>(known_and_likeliest_) - chance * static_cast<double>(reads)) /
                   std::sqrt(static_cast<double>(reads) * chance * (1 - chance));
  return assess_learning(std::array{z}, reads);
}

std::string TaxonScores::calls_tsv() const {
  io::Json rows = io::Json::array();
  for (const auto& [key, calls] : calls_) {
    rows.push_back({{"kind", kReadKindNames[static_cast<size_t>(key.first)]},
                    {"bases", fmt::format("{}{}", key.second ? "from " : "under ", models::kShortestLongRead)},
                    {"reads", calls.reads},
                    {"class", share_of(calls.of_class, calls.reads)},
                    {"above", share_of(calls.above, calls.reads)},
                    {"wrong", share_of(calls.wrong, calls.reads)}});
  }
  return io::json_rows_as_tsv(rows, 4);
}

std::string TaxonScores::calibration_tsv() const {
  io::Json rows = io::Json::array();
  for (size_t i = 0; i < bins_.size(); ++i) {
    const auto& [taxa, right, probability] = bins_[i];
    rows.push_back({{"from", kBinStarts[i]},
                    {"taxa", taxa},
                    {"mean_probability", taxa == 0 ? io::Json() : io::Json(probability * share_of(1, taxa))},
                    {"right", taxa == 0 ? io::Json() : io::Json(share_of(right, taxa))}});
  }
  return io::json_rows_as_tsv(rows, 4);
}

}  // namespace dnamamba::pipelines
