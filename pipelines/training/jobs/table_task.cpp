#include "pipelines/training/jobs/table_task.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/base/checksum.hpp"
#include "io/base/error.hpp"
#include "io/base/files.hpp"
#include "io/base/log.hpp"
#include "io/base/units.hpp"
#include "io/sequence/windows.hpp"
#include "pipelines/datasets/label_twins.hpp"
#include "pipelines/datasets/row_split.hpp"
#include "pipelines/training/jobs/table_trials.hpp"
#include "pipelines/training/objectives/table_objective.hpp"
#include "pipelines/training/resumed_run.hpp"
#include "pipelines/training/training_setup.hpp"

namespace dnamamba::pipelines {
namespace {

using models::Task;

bool reads_whole_rows(const FinetuneOptions& options) {
  return options.pool == PoolChoice::mean && !options.training.length && !options.training.length_warmup;
}

void check_table_options(const FinetuneOptions& options) {
  const io::SplitOptions& split = options.training.split;
  if (!options.genomes.classes.empty() || !options.genomes.samples.empty() || !options.genomes.folder.empty())
    throw UsageError("give one of --table, --class, --samples and --genomes");
  if (!options.genomes.taxonomy.empty() || options.genomes.patch || options.genomes.index_density)
    throw UsageError("--taxonomy, --patch and --index-density are for genomes, not for --table");
  if (options.genomes.min_length || options.genomes.errors.value_or(io::ReadErrors::none) != io::ReadErrors::none ||
      options.genomes.decoys > 0 || options.genomes.max_n != kDefaultMaxN || !split.holdout.empty() ||
      !split.regions.empty()) {
    throw UsageError(
        "--min-length, --max-n, --errors, --decoys, --holdout and --regions are for genomes, not for --table");
  }
  if (options.table.aligned == true && !reads_whole_rows(options))
    throw UsageError("--aligned reads every position of whole rows; leave out --pool, --length and --length-warmup");
}

void note_labels(const std::vector<LabelCount>& labels) {
  constexpr size_t kMostListed = 50;
  std::string text = io::count_of(std::ssize(labels), "label") + ", with their rows:";
  for (size_t i = 0; i < std::min(labels.size(), kMostListed); ++i)
    text += fmt::format("{} {} ({})", i == 0 ? "" : ",", labels[i].name, labels[i].rows);
  io::note(labels.size() > kMostListed ? text + ", ..." : text);
}

bool suits_aligned_head(int64_t length, int64_t outputs) {
  return length >= 2 && length * outputs <= models::kMostAlignedWeights;
}

void check_alignable(const LabelledRows& table, int64_t outputs) {
  const int64_t length = table.whole(0).range.length();
  for (size_t row = 0; row < table.rows.size(); ++row) {
    if (const int64_t own = table.whole(row).range.length(); own != length)
      table.fail(row, fmt::format("it has {} bases and the first row {}, but --aligned needs one length", own, length));
  }
  if (!suits_aligned_head(length, outputs))
    throw UsageError(fmt::format("--aligned: the rows' length must be at least 2, and times the {} outputs at most {}",
                                 outputs, models::kMostAlignedWeights));
}

bool is_constant(const Targets& targets, const io::Intervals& rows) {
  return std::all_of(rows.begin(), rows.end(),
                     [&](const io::Interval& row) { return targets[row.contig] == targets[rows[0].contig]; });
}

void standardise(const Targets& targets, const io::Intervals& training, const std::string& file, models::Card& card) {
  if (is_constant(targets, training))
    throw Error(file + ": every training row has the same value, so there is nothing to learn");
  const auto count = static_cast<double>(training.size());
  double variance = 0;
  for (const io::Interval& row : training) card.value_mean += targets[row.contig][0] / count;
  for (const io::Interval& row : training) variance += std::pow(targets[row.contig][0] - card.value_mean, 2) / count;
  card.value_deviation = std::sqrt(variance);
}

void check_every_class_is_trained(const LabelledRows& table, const Targets& targets, const io::Intervals& training,
                                  const std::vector<std::string>& classes) {
  std::vector<bool> is_trained(classes.size());
  for (const io::Interval& row : training) is_trained[static_cast<size_t>(targets[row.contig][0])] = true;
  for (size_t row = 0; row < targets.size(); ++row) {
    const auto label = static_cast<size_t>(targets[row][0]);
    if (!is_trained[label])
      table.fail(row,
                 fmt::format("no training row has its label, '{}'; is it in another --label-column?", classes[label]));
  }
}

}  // namespace

TableTask::TableTask(const FinetuneOptions& options, const std::optional<models::Card>& resumed)
    : options_(options), files_{options.table.path} {
  check_table_options(options);
  files_.insert(files_.end(), options.valid.begin(), options.valid.end());
  std::vector<std::string> inputs = files_;
  inputs.push_back(options.training.reference);
  io::check_inputs(inputs);

  LabelledRows table = read_labelled_rows(files_, options.training.reference, options.table.label_columns);
  card_.task = choose_task(table, options.table.task);
  if (options.table.balanced && card_.task == Task::regression)
    throw UsageError("--class-weights is not for regression");
  const std::vector<LabelCount> labels = count_labels(table, card_.task);
  if (!options.table.exact_labels && table.label_columns.size() <= 1) refuse_label_twins(table, labels);
  if (card_.task != Task::regression) note_labels(labels);
  for (const LabelCount& label : labels) card_.classes.push_back(label.name);
  targets_ = read_targets(table, card_.task, card_.classes);
  if (options.table.aligned == true) check_alignable(table, std::ssize(card_.classes));
  const bool has_classes = card_.task == Task::classification;
  data_.split = split_rows(table, has_classes ? &targets_ : nullptr, options.training.split);
  if (resumed) keep_split_of_resumed_run(options.training.output, *resumed, table.genome, data_.split);
  const io::Split& split = data_.split;
  if (is_constant(targets_, split.valid))
    io::warn("every held-out row has the same label, so validation cannot tell a better model from a worse");
  if (has_classes) check_every_class_is_trained(table, targets_, split.train, card_.classes);
  if (card_.task == Task::regression) standardise(targets_, split.train, table.genome.files[0], card_);
  data_.genome = std::move(table.genome);
  io::note(fmt::format("{}: {} to train on, {} to validate on{}", models::kTaskNames[static_cast<size_t>(card_.task)],
                       io::count_of(std::ssize(split.train), "row"), split.valid.size(),
                       split.test.empty() ? "" : fmt::format(", {} kept for testing", split.test.size())));
  if (resumed) begun_with_ = resumed->provenance.value("settings", io::Json());
  choose_reading();
}

void TableTask::choose_reading() {
  const std::vector<io::Contig>& rows = data_.genome.contigs;
  const int64_t length = rows[0].bases.size();
  const bool can_align = reads_whole_rows(options_) && suits_aligned_head(length, std::ssize(card_.classes)) &&
                         std::ranges::all_of(rows, [&](const io::Contig& row) { return row.bases.size() == length; });
  TableReading reading{.aligned = can_align ? options_.table.aligned : false};
  if (options_.table.strand != StrandChoice::from_model)
    reading.both_strands = options_.table.strand == StrandChoice::both;
  if (begun_with_.is_object()) {
    reading = {reading.aligned.value_or(begun_with_.value("aligned", false)),
               reading.both_strands.value_or(begun_with_.value("strand", "") == "both")};
  }
  reading = choose_by_trials(reading, data_, targets_, card_);
  if (reading.aligned == true) card_.aligned_length = length;
  card_.strands = reading.both_strands == true ? models::Strands::both : models::Strands::forward;
}

std::string TableTask::targets_checksum() const {
  io::Checksum checksum;
  for (const std::string& name : card_.classes) checksum.add(name).add("\n");
  for (const std::vector<double>& row : targets_) checksum.add_values<double>(row);
  return checksum.finish();
}

void TableTask::fit_head(models::Model& model, const models::WeightSource& fresh) const {
  model.set_head(card_.classes, fresh, /*decoy=*/false, card_.aligned_length);
  models::Card& card = model.card;
  card.task = card_.task;
  card.value_mean = card_.value_mean;
  card.value_deviation = card_.value_deviation;
  card.takes_reads = false;
  card.strands = card_.strands;
}

void TableTask::choose_schedule(TrainingOptions& training) const {
  constexpr int64_t kFewestRowsInStep = 64, kMostRowsInStep = 256, kStepsInEpoch = 192, kFewestStepsInEpoch = 8;
  constexpr double kFewestEpochs = 4, kMostEpochs = 16, kFewestSteps = 512;
  const auto keep = [&]<class Value>(std::optional<Value>& option, const char* name) {
    if (!option && begun_with_.contains(name) && begun_with_[name].is_number()) option = begun_with_[name].get<Value>();
  };
  if (!training.tokens) keep(training.epochs, "epochs");
  keep(training.batch_tokens, "batch-tokens");
  keep(training.patience, "patience");

  const int64_t rows = std::ssize(data_.split.train);
  const int64_t row_bases = std::min(*training.length, data_.genome.known_bases(data_.split.train) / rows);
  const int64_t step_rows = std::min(std::max<int64_t>(1, rows / kFewestStepsInEpoch),
                                     std::clamp(rows / kStepsInEpoch, kFewestRowsInStep, kMostRowsInStep));
  if (!training.batch_tokens) training.batch_tokens = step_rows * row_bases;
  if (!training.tokens && !training.epochs) {
    const double epochs = std::ceil(kFewestSteps * static_cast<double>(step_rows) / static_cast<double>(rows));
    training.epochs = std::clamp(epochs, kFewestEpochs, kMostEpochs);
  }
}

void TableTask::set_up(TrainingOptions& training, TrainingJob& job) const {
  const int64_t longest = std::max<int64_t>(2, longest_stretch(data_.split));
  training.length = std::min(longest, training.length.value_or(io::kLongestWindow));
  choose_schedule(training);
  training.recipe.replays_steps = true;
  const char* strand = card_.strands == models::Strands::both ? "both" : "forward";
  io::note(fmt::format(
      "settings: --head {} --strand {} {} --batch-tokens {}", card_.aligned_length ? "aligned" : "pooled", strand,
      training.epochs ? fmt::format("--epochs {}", *training.epochs) : fmt::format("--tokens {}", *training.tokens),
      *training.batch_tokens));

  if (!training.freeze) job.continued_learning_rate = 2e-3;
  job.files = files_;
  job.data = &data_;
  job.settings.update({{"table", targets_checksum()},
                       {"task", models::kTaskNames[static_cast<size_t>(card_.task)]},
                       {"class-weights", options_.table.balanced ? "balanced" : "none"},
                       {"strand", strand}});
  if (!options_.table.label_columns.empty()) job.settings["label-column"] = options_.table.label_columns;
  if (card_.aligned_length) job.settings["aligned"] = true;
  job.fit_head = [this](models::Model& model, const models::WeightSource& fresh) { fit_head(model, fresh); };
  job.make_objective = [this](const models::Model& model, const TrainingData& data) {
    return make_table_objective(model, data, targets_, options_.table.balanced);
  };
}

}  // namespace dnamamba::pipelines
