#include "pipelines/metrics/base_metrics.hpp"

#include <cmath>

#include "pipelines/core/stretches.hpp"
#include "pipelines/engine/genome_windows.hpp"
#include "pipelines/metrics/gene_matches.hpp"
#include "pipelines/metrics/score_histogram.hpp"

namespace dnamamba::pipelines {
namespace {

// Neighbouring bases are far from independent, so a test of significance would pass anything. A model must instead get
// this share of the way from chance to perfect.
constexpr double kLeastSkill = 0.05;
constexpr int64_t kFewestTrueBases = 12;

// Welford's sums.
struct RunningCorrelation {
  double count = 0, mean_x = 0, mean_y = 0, xx = 0, yy = 0, xy = 0, squared_errors = 0;

  void add(double x, double y) {
    const double dx = x - mean_x, dy = y - mean_y;
    mean_x += dx / ++count;
    mean_y += dy / count;
    xx += dx * (x - mean_x);
    yy += dy * (y - mean_y);
    xy += dx * (y - mean_y);
    squared_errors += (x - y) * (x - y);
  }
};

class TrackTally {
 public:
  explicit TrackTally(const BaseMeasuring& measuring)
      : labels_(measuring.labels), outputs_(labels_.card), classes_(labels_.card.classes.size()) {
    for (const models::BaseTrack& track : outputs_.tracks()) {
      if (!measuring.plus_strand_only || track.strand != io::Strand::reverse) tracks_.push_back(track);
    }
  }

  void add(size_t contig, const ValueRun& run) {
    const int64_t width = outputs_.width();
    truths_.resize(run.range.length() * (width + 1));
    labels_.write({contig, run.range}, io::Strand::forward, 1, truths_.data());
    for (int64_t i = 0; i < run.range.length(); ++i) {
      const float *truth = &truths_[i * (width + 1)], *predicted = &run.rows[i * width];
      if (truth[width] == 0) continue;
      ++bases_;
      if (labels_.card.task == models::Task::signal) {
        signal_.add(*predicted, *truth);
        continue;
      }
      for (const models::BaseTrack& track : tracks_)
        classes_[track.of_class].add(track.in(predicted), track.in(truth) > 0);
    }
  }

  [[nodiscard]] BaseMetrics of_signal() const {
    const double pearson = signal_.xy / std::sqrt(signal_.xx * signal_.yy);
    const Learning learning = pearson > kLeastSkill ? Learning::shown : Learning::at_chance;
    return {{{"pearson", "", pearson, bases_}, {"rmse", "", std::sqrt(signal_.squared_errors / signal_.count), bases_}},
            signal_.yy > 0 ? learning : Learning::too_little_data};
  }

  [[nodiscard]] BaseMetrics of_classes() const {
    BaseMetrics result{{{"auprc", "", 0, bases_}}};
    double present = 0;
    for (size_t i = 0; i < classes_.size(); ++i) {
      const ScoreHistogram& scores = classes_[i];
      const std::string& name = labels_.card.classes[i];
      const double auprc = scores.average_precision();
      result.metrics.insert(result.metrics.end(), {{"top_k", name, scores.top_k_accuracy(), scores.trues()},
                                                   {"auprc", name, auprc, scores.trues()},
                                                   {"f1", name, scores.f1(), scores.trues()}});
      if (scores.trues() == 0) continue;
      result.metrics[0].value += auprc;
      ++present;
      if (scores.trues() < kFewestTrueBases || result.learning == Learning::shown) continue;
      const bool has_skill = auprc - scores.prevalence() > kLeastSkill * (1 - scores.prevalence());
      result.learning = has_skill ? Learning::shown : Learning::at_chance;
    }
    result.metrics[0].value /= present;
    return result;
  }

 private:
  const BaseLabels& labels_;
  models::BaseOutputs outputs_;
  std::vector<models::BaseTrack> tracks_;
  std::vector<ScoreHistogram> classes_;
  RunningCorrelation signal_;
  std::vector<float> truths_;
  int64_t bases_ = 0;
};

}  // namespace

BaseMetrics measure_bases(const models::PreparedModel& prepared, const Runtime& runtime, const EngineSettings& settings,
                          const BaseMeasuring& measuring) {
  const BaseLabels& labels = measuring.labels;
  TrackTally tally(measuring);
  std::vector<GeneMatches> matches;
  matches.reserve(measuring.decodings.size());
  for (const models::Decoding& weights : measuring.decodings)
    matches.emplace_back(labels, weights, measuring.plus_strand_only);

  auto interval = measuring.intervals.begin();
  label_bases(prepared, runtime, settings, window_queries(*labels.genome, measuring.intervals),
              [&](const ValueRun& run) {
                const auto add = [&](size_t i, size_t /*end*/) {
                  i == matches.size() ? tally.add(interval->contig, run) : matches[i].add(interval->contig, run);
                };
                for_each_stretch(matches.size() + 1, add, 1);
                if (run.is_last()) ++interval;
              });

  BaseMetrics result = labels.card.task == models::Task::signal ? tally.of_signal() : tally.of_classes();
  if (matches.empty()) return result;
  const auto best = std::ranges::max_element(matches, {}, &GeneMatches::exon_f1);
  result.decoding = measuring.decodings[best - matches.begin()];
  std::ranges::copy(best->metrics(), std::back_inserter(result.metrics));
  return result;
}

}  // namespace dnamamba::pipelines
