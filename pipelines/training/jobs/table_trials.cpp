#include "pipelines/training/jobs/table_trials.hpp"

#include <ATen/ops/linalg_solve.h>
#include <ATen/ops/zeros.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/base/log.hpp"

namespace dnamamba::pipelines {
namespace {

constexpr int64_t kKmerLength = 5, kKmerCount = int64_t{1} << 2U * kKmerLength;
constexpr int64_t kMostPositionBins = 256;  // in longer rows, several positions share a bin

// Evenly spaced, because tables are often sorted by their label.
io::Intervals some_rows(const io::Genome& genome, const io::Intervals& rows) {
  constexpr int64_t kMostRows = 8192, kMostBases = int64_t{1} << 25U;
  const int64_t all = std::ssize(rows);
  const int64_t count = std::clamp<int64_t>(all * kMostBases / genome.known_bases(rows), 1, std::min(all, kMostRows));
  io::Intervals some;
  for (int64_t i = 0; i < count; ++i) some.push_back(rows[i * all / count]);
  return some;
}

// For each row, the frequency of each k-mer, and then the count of each base in each bin of positions.
at::Tensor features_of(const io::Genome& genome, const io::Intervals& rows, io::Strand strand, int64_t bins) {
  at::Tensor all = at::zeros({std::ssize(rows), kKmerCount + io::kBaseCount * bins});
  auto* own = all.data_ptr<float>();
  for (const io::Interval& row : rows) {
    const int64_t length = row.range.length();
    std::vector<io::Token> tokens(length);
    genome.bases(row).write_tokens(row.range, strand, tokens.data());
    for (int64_t i = 0, kmer = 0, known = 0; i < length; ++i) {
      known = tokens[i] == io::kTokenN ? 0 : known + 1;
      if (known == 0) continue;
      kmer = (kmer * io::kBaseCount + tokens[i] - io::kTokenA) % kKmerCount;
      if (known >= kKmerLength) own[kmer] += 1 / static_cast<float>(length);
      if (bins > 0) ++own[kKmerCount + io::kBaseCount * (i * bins / length) + tokens[i] - io::kTokenA];
    }
    own += all.size(1);
  }
  return all;
}

// Classes are one-hot. Where the outputs are many, several share a column.
at::Tensor targets_of(const Targets& targets, const io::Intervals& rows, const models::Card& card) {
  constexpr size_t kMostColumns = 64;
  const size_t columns = std::min(card.classes.size(), kMostColumns);
  at::Tensor all = at::zeros({std::ssize(rows), static_cast<int64_t>(columns)});
  auto* own = all.data_ptr<float>();
  for (const io::Interval& row : rows) {
    const std::vector<double>& values = targets[row.contig];
    if (card.task == models::Task::classification) {
      own[static_cast<size_t>(values[0]) % columns] = 1;
    } else {
      for (size_t i = 0; i < values.size(); ++i)
        own[i % columns] += static_cast<float>((values[i] - card.value_mean) / card.value_deviation);
    }
    own += columns;
  }
  return all;
}

struct Part {
  at::Tensor forward, reverse, targets;

  Part(const io::Genome& genome, const io::Intervals& rows, const Targets& all, const models::Card& card, int64_t bins)
      : forward(features_of(genome, rows, io::Strand::forward, bins)),
        reverse(features_of(genome, rows, io::Strand::reverse, bins)),
        targets(targets_of(all, rows, card)) {}

  [[nodiscard]] at::Tensor features(bool aligned, bool both_strands) const {
    return (both_strands ? forward + reverse : forward).slice(1, 0, aligned ? forward.size(1) : kKmerCount);
  }
};

// Each validation row's squared error, under the best of a few ridge regressions.
at::Tensor errors_of(const Part& train, const Part& valid, bool aligned, bool both_strands) {
  const at::Tensor raw = train.features(aligned, both_strands), mean = raw.mean(0), base = train.targets.mean(0);
  const at::Tensor spread = (raw - mean).square().mean(0).sqrt();
  const at::Tensor scale = (spread + 1e-12).reciprocal() * spread.gt(1e-9);
  const at::Tensor x = (raw - mean) * scale, held_out = (valid.features(aligned, both_strands) - mean) * scale;
  const at::Tensor gram = x.t().mm(x), moments = x.t().mm(train.targets - base);
  at::Tensor best;
  for (const double ridge : {1e2, 1e3, 1e4}) {
    const at::Tensor ridged = gram.clone();
    ridged.diagonal().add_(ridge);
    const at::Tensor errors = (held_out.mm(at::linalg_solve(ridged, moments)) + base - valid.targets).square().sum(1);
    if (!best.defined() || errors.sum().item<double>() < best.sum().item<double>()) best = errors;
  }
  return best;
}

// Whether the first errors are lower by more than chance would give.
bool clearly_beats(const at::Tensor& errors, const at::Tensor& others) {
  constexpr double kStandardErrors = 2.5;
  constexpr int64_t kFewestRows = 32;
  const at::Tensor gains = others - errors;
  return gains.numel() >= kFewestRows &&
         gains.mean().item<double>() > kStandardErrors * gains.std().item<double>() / std::sqrt(gains.numel());
}

}  // namespace

TableReading choose_by_trials(TableReading given, const TrainingData& data, const Targets& targets,
                              const models::Card& card) {
  if (given.aligned && given.both_strands) return given;
  const io::Genome& genome = data.genome;
  const int64_t bins = given.aligned == false ? 0 : std::min(data.split.train[0].range.length(), kMostPositionBins);
  const Part train(genome, some_rows(genome, data.split.train), targets, card, bins);
  const Part valid(genome, some_rows(genome, data.split.valid), targets, card, bins);
  const at::Tensor guessing = (valid.targets - train.targets.mean(0)).square().sum(1);
  std::string report;
  const auto trial = [&](const char* name, bool aligned, bool both_strands) {
    at::Tensor errors = errors_of(train, valid, aligned, both_strands);
    report += fmt::format("{}{:.1f}% {}", report.empty() ? "" : ", ",
                          100 * (1 - (errors.sum() / guessing.sum().clamp_min(1e-12)).item<double>()), name);
    return errors;
  };

  const bool starts_on_both = given.both_strands.value_or(false);
  at::Tensor errors =
      trial(given.aligned == true ? "with positions" : "from 5-mers", given.aligned == true, starts_on_both);
  if (!given.aligned) {
    const at::Tensor with_positions = trial("with positions", true, starts_on_both);
    given.aligned = clearly_beats(with_positions, errors) && clearly_beats(with_positions, guessing);
    if (*given.aligned) errors = with_positions;
  }
  if (!given.both_strands) {
    // Where strands do not matter, the model of both has half as much to learn, and so does better.
    const at::Tensor on_both = trial("on both strands", *given.aligned, true);
    given.both_strands =
        on_both.sum().item<double>() <= errors.sum().item<double>() && clearly_beats(on_both, guessing);
  }
  io::note("linear trials explain this much of the validation rows' variance: " + report);
  return given;
}

}  // namespace dnamamba::pipelines
