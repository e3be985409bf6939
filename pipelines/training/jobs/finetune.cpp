#include <fmt/format.h>

#include <algorithm>

#include "io/base/checksum.hpp"
#include "io/base/error.hpp"
#include "pipelines/core/options.hpp"
#include "pipelines/datasets/genome_list.hpp"
#include "pipelines/training/jobs/jobs.hpp"
#include "pipelines/training/jobs/kmer_options.hpp"
#include "pipelines/training/jobs/label_task.hpp"
#include "pipelines/training/jobs/table_task.hpp"
#include "pipelines/training/jobs/taxon_task.hpp"
#include "pipelines/training/jobs/with_job.hpp"
#include "pipelines/training/objectives/class_objective.hpp"
#include "pipelines/training/resumed_run.hpp"
#include "pipelines/training/training_job.hpp"

namespace dnamamba::pipelines {
namespace {

// Without --length, the model is likely to meet reads of any length.
constexpr int64_t kDefaultMinLength = 50;

// What the sheet says beyond its files' classes.
std::string sheet_checksum(const ClassFiles& listed) {
  io::Checksum checksum;
  for (const auto& [name, parent, taxid, rank] : listed.taxa)
    checksum.add(fmt::format("{}\t{}\t{}\t{}\n", name, parent, taxid, rank));
  for (const ClassFiles::File& file : listed.files) checksum.add(fmt::format("{}\n", file.genome));
  return checksum.finish();
}

models::Pool pool_of(const FinetuneOptions& options) {
  return options.pool == PoolChoice::mean ? models::Pool::mean : models::Pool::last;
}

void check_genome_options(const FinetuneOptions& options) {
  if (options.table.has_settings() || options.training.patience) {
    throw UsageError(
        "--label-column, --exact-labels, --task, --class-weights, --head, --aligned, --strand and --patience are for "
        "--table");
  }
  if (options.genomes.decoys > 0.5) throw UsageError("--decoys must be at most 0.5");
}

void set_up_classes(const FinetuneOptions& options, ClassFiles files, TrainingOptions& training, TrainingJob& job) {
  if (options.genomes.patch || options.genomes.index_density)
    throw UsageError(
        "--patch and --index-density are for genomes in a taxonomy: give --taxonomy, --genomes or lineages");
  const ClassTask task{.files = std::move(files),
                       .reads = {options.genomes.max_n, options.genomes.errors.value_or(io::ReadErrors::none),
                                 options.genomes.decoys.value_or(0)},
                       .min_length = options.genomes.min_length.value_or(training.length.value_or(kDefaultMinLength)),
                       .pool = pool_of(options)};
  job.valid_files = options.valid.size();
  job.settings.update({{"min-length", task.min_length}, {"max-n", options.genomes.max_n}});
  if (task.reads.errors != io::ReadErrors::none)
    job.settings["errors"] = io::kReadErrorNames[static_cast<size_t>(task.reads.errors)];
  if (task.reads.decoys > 0) job.settings["decoys"] = task.reads.decoys;
  if (!options.genomes.samples.empty()) job.settings["samples"] = sheet_checksum(task.files);
  for (const ClassFiles::File& file : task.files.files) {
    if (file.part) training.split.whole_files[job.files.size()] = *file.part;
    job.files.push_back(file.path);
    job.file_classes.push_back(task.files.classes[file.label]);
  }
  job.fit_head = [task](models::Model& model, const models::WeightSource& fresh) {
    model.set_head(task.files.classes, fresh, task.reads.decoys > 0);
    model.card.taxa = task.files.taxa;
  };
  job.make_objective = [&options, task](const models::Model& model, const TrainingData& data) {
    if (options.genomes.min_length > model.card.context)
      throw UsageError(fmt::format("--min-length must not be above the window length, {}", *model.card.context));
    return make_class_objective(data.genome, data.split, task);
  };
}

}  // namespace

void with_job(const FinetuneOptions& options, const JobUser& use) {
  // A linear probe has no features to disturb.
  constexpr double kProbeLearningRate = 1e-2;
  TrainingOptions training = options.training;
  if (options.from_scratch && !training.model.empty()) throw UsageError("give -m or --from-scratch, not both");
  if (training.shape.contrastive) throw UsageError("--objective contrastive is for pretrain");
  const std::optional<models::KmerShape> kmers = kmers_for(options);
  if (kmers && training.freeze) throw UsageError("--freeze trains only the head, so it cannot add --kmers");

  TrainingJob job{.command = "finetune",
                  .fresh_learning_rate = 4e-3,
                  .continued_learning_rate = training.freeze ? kProbeLearningRate : 1e-3,
                  .fewest_default_windows = 16,
                  .scheduled_share_of_time = 0.85,
                  .settings = {{"pool", options.pool == PoolChoice::mean ? "mean" : "last"}}};
  if (options.labels_bases()) {
    const LabelTask task(options, kmers, training, job);
    return use(training, job);
  }
  if (kmers) job.settings["kmers"] = {{"lengths", kmers->lengths}, {"width", kmers->width}};
  std::optional<std::variant<ClassFiles, TaxonFiles>> genomes;
  if (options.table.path.empty()) {
    check_genome_options(options);
    genomes = list_genomes(options);
  }
  if (genomes && std::holds_alternative<TaxonFiles>(*genomes)) {
    if (!options.from_scratch && training.model.empty()) training.model = kDefaultClassifier;
    FinetuneOptions settled = options;
    settled.training = training;
    TaxonTask task(settled, std::get<TaxonFiles>(*genomes), kmers);
    task.set_up(training, job);
    return use(training, job);
  }
  const std::optional<models::Card> resumed = resumed_card(training);
  if (!options.from_scratch && training.model.empty()) training.model = default_base_model(resumed);
  std::optional<TableTask> table;
  if (genomes) {
    set_up_classes(options, std::get<ClassFiles>(*genomes), training, job);
  } else {
    table.emplace(options, resumed).set_up(training, job);
  }
  job.fit_head = [&, fit_task = job.fit_head](models::Model& model, const models::WeightSource& fresh) {
    fit_task(model, fresh);
    if (kmers) fit_kmer_tables(model, *kmers, fresh);
    model.card.pool = pool_of(options);
  };
  use(training, job);
}

Outcome finetune(const FinetuneOptions& options) { return run_job(options); }

}  // namespace dnamamba::pipelines
