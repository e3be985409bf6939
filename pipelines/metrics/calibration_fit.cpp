#include "pipelines/metrics/calibration_fit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>

#include "pipelines/core/taxon_call.hpp"

namespace dnamamba::pipelines {
namespace {

constexpr std::array kThresholds{0.0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99};
// More would take the card past its size limit.
constexpr size_t kMostTaxaWithRates = 1024;

double rounded(double value) { return std::round(value * 1e4) / 1e4; }

std::vector<double> with_temperature(std::vector<double> probabilities, double scale) {
  models::apply_temperature(probabilities, scale);
  return probabilities;
}

// The derivative of the cross-entropy, which is convex in the scale. As in Platt's method the labels are smoothed by
// one part in their number, so that a set without a mistake does not ask for certainty.
double gradient(std::span<const Prediction> reads, double scale) {
  const double smoothing = 1 / static_cast<double>(reads.size() + 2);
  double sum = 0;
  for (const auto& [label, probabilities] : reads) {
    const std::vector<double> scaled = with_temperature(probabilities, scale);
    for (size_t i = 0; i < scaled.size(); ++i) {
      const double target = i == label ? 1 - smoothing : smoothing / static_cast<double>(scaled.size() - 1);
      sum += (scaled[i] - target) * std::log(std::max(probabilities[i], std::numeric_limits<double>::min()));
    }
  }
  return sum;
}

double best_scale(std::span<const Prediction> reads) {
  constexpr int kHalvings = 14;
  double low = 1.0 / 64, high = 64;
  for (int i = 0; i < kHalvings; ++i) {
    const double middle = std::sqrt(low * high);
    (gradient(reads, middle) < 0 ? low : high) = middle;
  }
  return rounded(std::sqrt(low * high));
}

models::AtThreshold measure(std::span<const Prediction> reads, double scale, double threshold,
                            const io::Taxonomy& taxonomy) {
  const auto is_within = [&](size_t taxon, size_t label) {
    return label < taxonomy.class_count() && taxonomy.contains(taxon, io::Taxonomy::of_class(label));
  };
  std::map<size_t, std::vector<size_t>> calls_by_label;
  double called = 0, right = 0;
  for (const auto& [label, probabilities] : reads) {
    const size_t taxon = call_taxon(taxonomy, with_temperature(probabilities, scale), threshold).taxon;
    calls_by_label[label].push_back(taxon);
    if (taxon == io::Taxonomy::kRoot) continue;
    ++called;
    if (is_within(taxon, label)) ++right;
  }
  models::AtThreshold measured{threshold, rounded(called / static_cast<double>(reads.size())),
                               called == 0 ? std::nullopt : std::optional(rounded(right / called))};
  if (taxonomy.size() > kMostTaxaWithRates) return measured;

  std::vector<double>& rates = measured.false_positive_rates = std::vector<double>(taxonomy.size());
  for (const auto& [label, calls] : calls_by_label) {
    std::vector<double> counts(taxonomy.size());
    for (const size_t taxon : calls) ++counts[taxon];
    counts = taxonomy.clade_sums(std::move(counts));
    for (size_t taxon = 1; taxon < taxonomy.size(); ++taxon) {
      if (!is_within(taxon, label))
        rates[taxon] = std::max(rates[taxon], rounded(counts[taxon] / static_cast<double>(calls.size())));
    }
  }
  return measured;
}

}  // namespace

double fit_logit_scale(const Outcomes& outcomes, models::Task task) {
  std::vector<Prediction> cases;
  constexpr size_t kMostOutputs = size_t{1} << 21U;
  const size_t stride = 1 + outcomes.outputs.size() * outcomes.outputs[0].size() / kMostOutputs;
  for (size_t row = 0; row < outcomes.truths.size(); row += stride) {
    const std::vector<double>&truths = outcomes.truths[row], &outputs = outcomes.outputs[row];
    for (size_t i = 0; i < truths.size(); ++i) {
      cases.push_back({static_cast<size_t>(truths[i]),
                       task == models::Task::multi_label ? std::vector{1 - outputs[i], outputs[i]} : outputs});
    }
  }
  return best_scale(cases);
}

models::AtLength fit_calibration(std::span<const Prediction> reads, int64_t length, const io::Taxonomy& taxonomy) {
  models::AtLength at{length, std::ssize(reads), best_scale(reads)};
  for (const double threshold : kThresholds) at.thresholds.push_back(measure(reads, at.scale, threshold, taxonomy));
  return at;
}

std::string calibration_tsv(const models::Calibration& calibration, std::optional<double> only) {
  std::string text = "length\treads\tscale\tthreshold\tcalled\tprecision\n";
  for (const models::AtLength& at : calibration.lengths) {
    for (const models::AtThreshold& row : at.thresholds) {
      if (only && row.threshold != *only) continue;
      text += fmt::format("{}\t{}\t{}\t{}\t{:.4f}\t{}\n", at.length, at.reads, at.scale, row.threshold, row.called,
                          row.precision ? fmt::format("{:.4f}", *row.precision) : "NA");
    }
  }
  return text;
}

}  // namespace dnamamba::pipelines
