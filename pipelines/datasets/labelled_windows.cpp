#include "pipelines/datasets/labelled_windows.hpp"

#include <algorithm>
#include <cmath>

namespace dnamamba::pipelines {
namespace {

struct WindowLabels final : Supervision {
  const BaseLabels* labels = nullptr;
  io::Interval window;
  io::Strand strand = io::Strand::forward;
  float weight = 1;

  [[nodiscard]] int64_t value_columns() const override { return models::BaseOutputs(labels->card).width() + 1; }
  void write_values(float* rows) const override { labels->write(window, strand, weight, rows); }
};

}  // namespace

LabelledWindows::LabelledWindows(const BaseLabels& labels, const io::Intervals& part)
    : labels_(labels), part_(part), sampler_(*labels.genome, part), known_bases_(labels.genome->known_bases(part)) {
  for (size_t i = 0; i < part.size(); ++i) {
    for (const int64_t position : anchors_in(part[i])) anchors_.push_back({i, position});
  }
}

std::span<const int64_t> LabelledWindows::anchors_in(const io::Interval& interval) const {
  const std::vector<int64_t>& all = labels_.anchors[interval.contig];
  return {std::ranges::lower_bound(all, interval.range.start), std::ranges::lower_bound(all, interval.range.end)};
}

// Substitutions keep a model from learning its few genes by heart. A gene keeps its sites' letters, and gains no stop
// codon.
io::Bases LabelledWindows::with_substitutions(const io::Interval& window, io::Random& random) const {
  constexpr double kMostRateWithGenes = 0.12, kMostRateWithoutGenes = 0.006;
  const std::string original = labels_.genome->bases(window).letters(window.range);
  std::string letters = original;
  const bool has_genes = labels_.card.task == models::Task::genes;
  io::substitute(letters, (has_genes ? kMostRateWithGenes : kMostRateWithoutGenes) * random.uniform(), random);
  const auto restore_around = [&](int64_t position) {
    const io::Range kept = io::overlap({position - 1, position + 2}, window.range);
    const int64_t first = kept.start - window.range.start;
    letters.replace(first, kept.length(), original, first, kept.length());
  };
  for (const int64_t site : has_genes ? anchors_in(window) : std::span<const int64_t>()) restore_around(site);
  for (const io::Transcript* gene : labels_.genes_in(window)) {
    gene->for_each_coding_base({window.range.start + 1, window.range.end - 1}, [&](int64_t position, int64_t place) {
      if (place == 1 &&
          io::is_stop_codon(std::string_view(letters).substr(position - 1 - window.range.start, 3), gene->strand))
        restore_around(position);
    });
  }
  return io::packed(letters);
}

Sample LabelledWindows::draw(io::Random& random, int64_t length) const {
  const auto labelled = std::make_shared<WindowLabels>();
  labelled->labels = &labels_;
  io::Interval& window = labelled->window;
  if (has_anchors() && random.coin()) {
    const auto [interval, position] = anchors_[random.below(std::ssize(anchors_))];
    window = {part_[interval].contig, io::place_around(position, length, part_[interval].range, random)};
  } else {
    window = sampler_.sample(random, length);
  }
  if (has_anchors()) {
    // Its chance of being drawn in each of the two ways.
    const double evenly = static_cast<double>(labels_.genome->known_bases(window)) / static_cast<double>(known_bases_);
    const double anchored = static_cast<double>(anchors_in(window).size()) / static_cast<double>(anchors_.size());
    labelled->weight = static_cast<float>(2 * evenly / (evenly + anchored));
  }
  labelled->strand = random.coin() ? io::Strand::reverse : io::Strand::forward;
  const auto bases = std::make_shared<const io::Bases>(with_substitutions(window, random));
  return {{bases.get(), {0, bases->size()}, labelled->strand}, 0, bases, labelled};
}

std::vector<LabelledWindows::Moments> LabelledWindows::moments() const {
  constexpr int64_t kWindows = 1024, kLength = 1024;
  const int64_t width = models::BaseOutputs(labels_.card).width();
  std::vector<Moments> columns(width);
  std::vector<float> rows;
  double total = 0;
  for (int64_t i = 0; i < kWindows; ++i) {
    io::Random random{i};
    const Sample sample = draw(random, kLength);
    rows.resize(sample.view.length() * (width + 1));
    sample.supervision->write_values(rows.data());
    for (const float* row = rows.data(); row != rows.data() + rows.size(); row += width + 1) {
      if (row[width] == 0) continue;
      total += row[width];
      // West's weighted form of Welford's sums.
      for (int64_t column = 0; column < width; ++column) {
        auto& [mean, squares] = columns[column];
        const double step = row[column] - mean;
        mean += step * row[width] / total;
        squares += row[width] * step * (row[column] - mean);
      }
    }
  }
  for (Moments& column : columns) column.deviation = total > 0 ? std::sqrt(column.deviation / total) : 0;
  return columns;
}

}  // namespace dnamamba::pipelines
