#include "pipelines/datasets/base_labels.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/base/error.hpp"
#include "io/base/log.hpp"
#include "io/base/units.hpp"

namespace dnamamba::pipelines {

void BaseLabels::write(const io::Interval& window, io::Strand strand, float weight, float* to) const {
  const models::BaseOutputs outputs(card);
  const LabelRows rows{to, window, strand, outputs.width(), outputs.reverse_shift()};
  std::fill_n(to, window.range.length() * (rows.width + 1), 0.F);
  for (const io::Range& known : genome->bases(window).known_stretches(window.range)) {
    for (int64_t at = known.start; at < known.end; ++at) rows.row(at)[rows.width] = weight;
  }
  paint(rows);
}

models::Task task_of(const LabelFiles& files) {
  const std::array given{!files.annotations.empty(), !files.intervals.empty(), !files.signal.empty()};
  if (std::ranges::count(given, true) != 1) throw UsageError("give genomes one of --annotation, --labels and --signal");
  if (given[0]) return models::Task::genes;
  return given[1] ? models::Task::intervals : models::Task::signal;
}

std::unique_ptr<BaseLabels> read_base_labels(const LabelFiles& files, const io::Genome& genome,
                                             const models::Card* model) {
  genome.require_distinct_names();
  const models::Task task = task_of(files);
  std::unique_ptr<BaseLabels> labels;
  if (task == models::Task::genes) labels = read_gene_labels(files.annotations, genome);
  if (task == models::Task::intervals) labels = read_interval_labels(files.intervals, genome, model);
  if (task == models::Task::signal) labels = read_signal_labels(files.signal, genome);
  labels->genome = &genome;
  labels->card.task = task;
  labels->anchors.resize(genome.contigs.size());
  for (std::vector<int64_t>& positions : labels->anchors) std::ranges::sort(positions);
  if (const int64_t others = std::ssize(genome.contigs) - std::ssize(labels->contigs); others > 0)
    io::note(fmt::format("left out {} of which the labels say nothing", io::count_of(others, "contig")));
  return labels;
}

}  // namespace dnamamba::pipelines
