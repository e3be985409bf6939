#include "pipelines/evaluate/evaluation_data.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/base/error.hpp"
#include "io/sources/genome_loader.hpp"
#include "pipelines/core/model_source.hpp"
#include "pipelines/core/training_record.hpp"
#include "pipelines/datasets/base_labels.hpp"
#include "pipelines/datasets/class_files.hpp"
#include "pipelines/datasets/stored_split.hpp"

namespace dnamamba::pipelines {
namespace {

// A card has its files' names but not their folders.
EvaluationData data_of_training(const EvaluateOptions& options, const models::Card& card) {
  EvaluationData data{.is_table = !card.takes_reads && !card.labels_bases()};
  const TrainingRecord record(card.provenance);
  for (const TrainingRecord::File& file : record.files) {
    data.paths.push_back(options.training_files.empty() ? file.name : options.training_files.at(data.paths.size()));
    if (file.class_name) data.classes.push_back(*file.class_name);
    if (!std::filesystem::exists(data.paths.back()))
      throw UsageError(fmt::format("the run read {}, which is not in this folder; name its data as training did",
                                   data.paths.back()));
  }
  return data;
}

void check_labels_suit(const EvaluateOptions& options, const EvaluationData& data, const models::Card& card) {
  const std::string& model = options.inference.model;
  if (!card.labels_bases())
    throw UsageError(
        model + " has no label for each base, so --annotation, --labels, --signal and --plus-strand are not for it");
  const char* wanted = card.task == models::Task::genes ? "--annotation" : "--labels";
  if (data.is_table || !data.classes.empty() || options.labels.paths().empty() || task_of(options.labels) != card.task)
    throw UsageError(fmt::format("{} labels each base, so give it genomes and {}", model,
                                 card.task == models::Task::signal ? "--signal" : wanted));
  if (!options.confusion.empty()) throw UsageError("--confusion needs a model that chooses a class");
  if (options.plus_strand_only && !card.stranded)
    throw UsageError("--plus-strand: the labels of " + model + " have no strand");
}

}  // namespace

EvaluationData EvaluationData::choose(const EvaluateOptions& options, const models::Card& card) {
  if (card.index) {
    throw UsageError(
        options.inference.model +
        " holds its genomes whole, so it is measured on simulated reads: a run writes those results to validation.tsv");
  }
  const std::array given{!options.inference.inputs.empty(), !options.table.empty(), !options.samples.empty(),
                         !options.classes.empty()};
  EvaluationData data{options.inference.inputs};
  if (!options.table.empty()) data = {.paths = {options.table}, .is_table = true};
  if (!options.samples.empty()) {
    const ClassFiles listed = read_class_sheet(options.samples);
    for (const ClassFiles::File& file : listed.files) {
      data.paths.push_back(file.path);
      data.classes.push_back(listed.classes[file.label]);
    }
  }
  for (const auto& [name, path] : options.classes) {
    data.paths.push_back(path);
    data.classes.push_back(name);
  }
  if (data.paths.empty() && options.part) data = data_of_training(options, card);
  if (data.paths.empty() || std::count(given.begin(), given.end(), true) > 1)
    throw UsageError("give one of: genomes, --table, --class, --samples, or --split alone");
  if (card.labels_bases() || !options.labels.paths().empty() || options.plus_strand_only) {
    check_labels_suit(options, data, card);
    return data;
  }
  if (card.classes.empty() == (data.is_table || !data.classes.empty())) {
    throw UsageError(options.inference.model + (card.classes.empty()
                                                    ? " has no head, so give it genomes without labels"
                                                    : " has a head, so give it --table, --class or --samples"));
  }
  if (card.contrastive) require_ability(card, options.inference.model, models::Ability::score_sequences);
  if (!data.classes.empty() && card.task != models::Task::classification)
    throw UsageError(options.inference.model + " does not choose one class, so give it --table");
  if (card.classes.empty() && options.inference.reading.strand == StrandChoice::both)
    throw UsageError("a language model is evaluated on the forward strand");
  if (!options.confusion.empty() && (card.classes.empty() || card.task != models::Task::classification))
    throw UsageError("--confusion needs a model that chooses a class");
  return data;
}

LabelledRows EvaluationData::read_rows(const EvaluateOptions& options, const models::Card& card) const {
  const std::vector<std::string> columns =
      options.label_columns.empty() ? TrainingRecord(card.provenance).label_columns : options.label_columns;
  return read_labelled_rows(paths, options.inference.reference, columns);
}

std::vector<double> EvaluationData::labels(const EvaluateOptions& options, const models::Card& card) const {
  const std::vector<std::string>& known = card.classes;
  std::vector<double> indices;
  for (const std::string& name : classes) {
    const auto found = std::find(known.begin(), known.end(), name);
    if (found == known.end())
      throw Error(fmt::format("{} has no class '{}'; its first is '{}'", options.inference.model, name, known[0]));
    indices.push_back(static_cast<double>(found - known.begin()));
  }
  return indices;
}

void dry_run_evaluation(const EvaluateOptions& options, const models::Card& card) {
  const EvaluationData data = EvaluationData::choose(options, card);
  io::Genome genome;
  if (data.is_table) {
    LabelledRows table = data.read_rows(options, card);
    read_targets(table, card.task, card.classes);
    genome = std::move(table.genome);
  } else {
    std::ignore = data.labels(options, card);
    genome = io::load_genome(data.paths, options.inference.reference);
    if (card.labels_bases()) read_base_labels(options.labels, genome, &card);
  }
  if (options.part) check_has_part(options.inference.model, card, genome, *options.part);
}

}  // namespace dnamamba::pipelines
