#include "pipelines/api/allele_scorer.hpp"

#include <fmt/format.h>
#include <tbb/parallel_for.h>

#include <numeric>

#include "pipelines/api/gene_effects.hpp"
#include "pipelines/engine/head_outputs.hpp"
#include "pipelines/engine/intake.hpp"

namespace dnamamba::pipelines {
namespace {

// A locus as one strand reads it.
struct Reading {
  int64_t before = 0, after = 0;     // the flanks' lengths
  std::vector<std::string> alleles;  // REF first
  std::vector<io::Bases> windows;    // one for each allele, or to be masked only REF's
  MaskedBases masked;
  std::vector<Result> results;  // for each window
  std::vector<double> flank_likelihoods;

  Reading() = default;

  Reading(const Locus& locus, io::Strand strand, Measure measure) {
    std::string first = locus.contig->letters({locus.window.start, locus.site.start}, strand);
    std::string last = locus.contig->letters({locus.site.end, locus.window.end}, strand);
    if (strand == io::Strand::reverse) std::swap(first, last);
    before = std::ssize(first);
    masked.sites = {{before}};
    after = std::ssize(last);
    alleles.push_back(locus.contig->letters(locus.site, strand));
    for (const std::string& alt : locus.alts) alleles.push_back(io::packed(alt).letters({0, std::ssize(alt)}, strand));
    for (const std::string& allele : std::span(alleles).first(measure == Measure::masked_site ? 1 : alleles.size()))
      windows.push_back(io::packed(std::string(first).append(allele).append(last)));
  }

  [[nodiscard]] Fork fork() const {
    Fork result{{}, before, &masked};
    for (const io::Bases& window : windows) result.sequences.push_back({&window, {0, window.size()}});
    return result;
  }

  void take(Result& result, const models::Card& card) {
    if (card.labels_bases()) {
      result.strands[0].values = class_totals(result, card);
    } else if (!result.bins.empty()) {
      flank_likelihoods.push_back(std::accumulate(result.bins.end() - after, result.bins.end(), 0.0));
    }
    result.bins = std::vector<float>();
    results.push_back(result);
  }

  [[nodiscard]] double log_ratio(size_t allele, Measure measure) const {
    const auto sum = [&](size_t window, size_t output) { return results[window].strands[0].values[output]; };
    const auto base = [&](size_t index) { return io::kBaseLetters.find(alleles[index][0]); };
    if (measure == Measure::masked_site) return sum(0, base(allele)) - sum(0, base(0));
    if (alleles[allele].size() == alleles[0].size()) return sum(allele, 0) - sum(0, 0);
    return flank_likelihoods[allele] - flank_likelihoods[0];
  }
};

std::vector<double> outputs_for(std::span<const Reading> strands, size_t allele, const models::Card& card) {
  Result joined = strands[0].results[allele];
  if (card.labels_bases()) {
    std::vector<double>& totals = joined.strands[0].values;
    std::ranges::transform(totals, strands.back().results[allele].strands[0].values, totals.begin(),
                           [](double one, double other) { return std::midpoint(one, other); });
    return totals;
  }
  joined.strand_count = strands.size();
  joined.strands[1] = strands.back().results[allele].strands[0];
  return head_outputs(joined, card);
}

void check_aligned_windows(std::span<const Locus> loci, int64_t aligned_length) {
  for (const Locus& locus : loci) {
    const std::string subject = fmt::format("the variant at position {} with its flanks", locus.site.start + 1);
    check_length(locus.window.length(), aligned_length, subject);
    for (const std::string& alt : locus.alts)
      check_length(locus.window.length() - locus.site.length() + std::ssize(alt), aligned_length, subject);
  }
}

}  // namespace

AlleleScorer::AlleleScorer(const models::PreparedModel& model, const Runtime& runtime, const EngineSettings& settings,
                           size_t head_output)
    : model_(model), runtime_(runtime), settings_(settings), head_output_(head_output) {
  settings_.output = measure() == Measure::head_output ? Output::class_logits : Output::base_log_probabilities;
  if (measure() != Measure::likelihood && !model.model.card.labels_bases()) return;
  settings_.output = measure() == Measure::likelihood ? Output::log_likelihood : Output::base_logits;
  // A difference of two fp32 sums over a long window would be mostly their rounding.
  settings_.bin = 1;
}

Measure AlleleScorer::measure() const {
  const models::Model& model = model_.model;
  if (model.card.task == models::Task::genes) return Measure::gene_effect;
  if (!model.card.classes.empty()) return Measure::head_output;
  return model.config.bidirectional ? Measure::masked_site : Measure::likelihood;
}

void AlleleScorer::score(std::span<Locus> loci) const {
  const Measure measure = this->measure();
  if (measure == Measure::gene_effect) return find_gene_effects(model_, runtime_, settings_, loci);
  if (const std::optional<int64_t> length = model_.model.card.aligned_length) check_aligned_windows(loci, *length);
  const size_t strands = settings_.both_strands ? 2 : 1;
  std::vector<Reading> readings(loci.size() * strands);
  std::vector<Fork> forks(readings.size());
  runtime_.with_threads([&] {
    tbb::parallel_for(size_t{0}, readings.size(), [&](size_t i) {
      readings[i] = {loci[i / strands], i % strands == 0 ? io::Strand::forward : io::Strand::reverse, measure};
      forks[i] = readings[i].fork();
    });
  });
  auto reading = readings.begin();
  run_engine(model_, runtime_, settings_, forks, [&](auto results) {
    for (const auto& result : results) {
      if (reading->results.size() == reading->windows.size()) ++reading;
      reading->take(*result, model_.model.card);
    }
  });

  for (size_t i = 0; i < loci.size(); ++i) {
    const std::span<const Reading> own = std::span(readings).subspan(i * strands, strands);
    const auto output = [&](size_t allele) { return outputs_for(own, allele, model_.model.card)[head_output_]; };
    for (size_t allele = 1; allele <= loci[i].alts.size(); ++allele) {
      loci[i].scores.push_back(measure == Measure::head_output ? output(allele) - output(0)
                                                               : std::midpoint(own.front().log_ratio(allele, measure),
                                                                               own.back().log_ratio(allele, measure)));
    }
  }
}

}  // namespace dnamamba::pipelines
