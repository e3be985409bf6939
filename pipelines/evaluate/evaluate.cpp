#include "pipelines/evaluate/evaluate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "io/base/error.hpp"
#include "io/base/log.hpp"
#include "io/base/output_file.hpp"
#include "io/sequence/windows.hpp"
#include "io/sources/genome_loader.hpp"
#include "pipelines/api/session.hpp"
#include "pipelines/core/model_source.hpp"
#include "pipelines/core/training_record.hpp"
#include "pipelines/datasets/stored_split.hpp"
#include "pipelines/datasets/trained_share.hpp"
#include "pipelines/evaluate/evaluation_data.hpp"
#include "pipelines/metrics/base_metrics.hpp"
#include "pipelines/metrics/bits_per_base.hpp"
#include "pipelines/metrics/measuring.hpp"

namespace dnamamba::pipelines {
namespace {

constexpr int64_t kAllBases = std::numeric_limits<int32_t>::max() * int64_t{1024};

struct Evaluation {
  const EvaluateOptions& options;
  const Session& session;
  const EvaluationData& data;
  const models::Model& model = session.model();
  double trained_share = 0;  // of what was measured

  [[nodiscard]] io::Intervals intervals_of(const io::Genome& genome) const {
    if (options.part) return stored_part(options.inference.model, model.card, genome, *options.part);
    io::Intervals all;
    for (size_t i = 0; i < genome.contigs.size(); ++i) {
      if (genome.contigs[i].bases.size() > 0) all.push_back({i, {0, genome.contigs[i].bases.size()}});
    }
    return all;
  }

  [[nodiscard]] int64_t window_length() const {
    return choose_context(options.inference.reading.context, model.card)
        .value_or(options.inference.reading.context ? io::kLongestWindow : kDefaultWindow);
  }

  [[nodiscard]] EngineSettings head_settings() const {
    return session.settings_for(options.inference.reading, Output::class_logits, model.card.pool);
  }

  [[nodiscard]] io::Genome load_genome() {
    io::Genome genome = io::load_genome(data.paths, options.inference.reference);
    if (options.part) return genome;
    trained_share = trained_share_of_files(model.card, genome);
    if (trained_share == 0)
      trained_share = trained_share_of_kmers(options.inference.model, genome, intervals_of(genome));
    return genome;
  }

  [[nodiscard]] Outcomes of_table() {
    const LabelledRows table = data.read_rows(options, model.card);
    io::Intervals rows = intervals_of(table.genome);
    const auto is_marked_train = [&](const io::Interval& row) {
      return table.rows[row.contig].part == io::Part::train;
    };
    if (!options.part && !std::ranges::all_of(rows, is_marked_train)) {
      if (const size_t count = std::erase_if(rows, is_marked_train); count > 0)
        io::note(fmt::format("left out the {} rows marked train", count));
    }
    const bool is_whole = rows.size() == table.rows.size();
    trained_share = trained_share_of_rows(options.inference.model, table.genome, rows)
                        .value_or(is_whole ? trained_share_of_files(model.card, table.genome) : 0);
    if (trained_share == 0) trained_share = trained_share_of_kmers(options.inference.model, table.genome, rows);
    const Targets targets = read_targets(table, model.card.task, model.card.classes);
    return head_outcomes(session.prepared(), session.runtime(), head_settings(), table.genome, rows,
                         [&](size_t row) { return targets[row]; });
  }

  [[nodiscard]] Outcomes of_classes() {
    const std::vector<double> labels = data.labels(options, model.card);
    const io::Genome genome = load_genome();
    const double max_n = TrainingRecord(model.card.provenance).max_n;
    const io::Tiling tiling = io::tile_windows(genome, intervals_of(genome), window_length(), max_n, kAllBases);
    if (tiling.too_many_ns > 0) io::note(fmt::format("skipped {} windows for their N", tiling.too_many_ns));
    return head_outcomes(session.prepared(), session.runtime(), head_settings(), genome, tiling.windows,
                         [&](size_t contig) { return std::vector{labels[genome.contigs[contig].file]}; });
  }

  [[nodiscard]] std::vector<Metric> of_bases() {
    const EngineSettings settings = session.annotation(options.inference.reading);
    const io::Genome genome = load_genome();
    const std::unique_ptr<BaseLabels> labels = read_base_labels(options.labels, genome, &model.card);
    BaseMeasuring measuring{*labels, intervals_of(genome), {}, options.plus_strand_only};
    std::erase_if(measuring.intervals, [&](const io::Interval& each) {
      return !std::ranges::binary_search(labels->contigs, each.contig, {}, &io::Interval::contig);
    });
    if (measuring.intervals.empty()) throw Error("the labels say nothing of the bases to be measured");
    if (model.card.task == models::Task::genes) measuring.decodings = {model.card.decoding};
    return measure_bases(session.prepared(), session.runtime(), settings, measuring).metrics;
  }

  // As training validates it.
  [[nodiscard]] std::vector<Metric> of_language() {
    const io::Genome genome = load_genome();
    const auto [bits, bases] = measure_bits_per_base(session.prepared(), session.runtime(), genome,
                                                     intervals_of(genome), window_length(), kAllBases);
    return {{model.config.bidirectional ? "bits_per_masked_base" : "bits_per_base", "", bits, bases}};
  }
};

}  // namespace

void evaluate(const EvaluateOptions& options) {
  const InferenceOptions& inference = options.inference;
  const Session session(inference.model, inference.common);
  const models::Model& model = session.model();
  const EvaluationData data = EvaluationData::choose(options, model.card);
  std::vector<std::string> inputs = data.paths;
  inputs.insert(inputs.end(), {options.samples, inference.reference});
  std::ranges::copy(options.labels.paths(), std::back_inserter(inputs));
  check_paths(inference.model, inputs, {.results = {inference.output, options.confusion}}, inference.common.force);
  io::OutputFile file(inference.output);
  std::optional<io::OutputFile> confusion;
  if (!options.confusion.empty()) confusion.emplace(options.confusion);
  Evaluation evaluation{options, session, data};
  std::vector<Metric> metrics;
  if (model.card.classes.empty()) {
    metrics = evaluation.of_language();
  } else if (model.card.labels_bases()) {
    metrics = evaluation.of_bases();
  } else {
    const Outcomes outcomes = data.is_table ? evaluation.of_table() : evaluation.of_classes();
    metrics = measure(outcomes, model.card);
    if (confusion) confusion->write(confusion_tsv(outcomes, model.card.classes));
  }
  if (evaluation.trained_share > 0) {
    metrics.push_back({"trained_on", "", evaluation.trained_share, metrics[0].count});
    io::warn(fmt::format(
        "the model was trained on {:.3g}% of this data, so these figures overstate how it does on new data; "
        "--split valid keeps to what its run held out",
        100 * evaluation.trained_share));
  }
  file.write(metrics_tsv(metrics));
  if (confusion) confusion->commit();
  file.commit();
}

}  // namespace dnamamba::pipelines
