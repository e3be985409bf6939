#include <fmt/format.h>

#include <algorithm>

#include "io/base/checksum.hpp"
#include "io/base/error.hpp"
#include "pipelines/core/options.hpp"
#include "pipelines/training/jobs/jobs.hpp"
#include "pipelines/training/jobs/table_task.hpp"
#include "pipelines/training/jobs/with_job.hpp"
#include "pipelines/training/objectives/class_objective.hpp"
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

std::optional<models::KmerShape> kmers_for(const FinetuneOptions& options) {
  if (!options.kmers) {
    if (!options.kmer_lengths.empty() || options.kmer_width)
      throw UsageError("--kmer-length and --kmer-width are for --kmers");
    return std::nullopt;
  }
  models::KmerShape shape{options.kmer_lengths.empty() ? std::vector<int64_t>{3, 6, 8} : options.kmer_lengths};
  std::sort(shape.lengths.begin(), shape.lengths.end());
  shape.width = options.kmer_width.value_or(shape.width);
  if (!shape.is_valid()) {
    throw UsageError(fmt::format("give each --kmer-length once, from 2 to {}, and a --kmer-width of at most {}",
                                 models::kLongestKmer, models::kWidestKmerTable));
  }
  return shape;
}

void fit_kmer_tables(models::Model& model, const models::KmerShape& shape, const models::WeightSource& fresh) {
  if (model.config.bidirectional) throw UsageError("--kmers is for causal models");
  if (!model.backbone().kmer_shape()) model.add_kmer_tables(shape, fresh);
  if (model.backbone().kmer_shape() != shape)
    throw UsageError("the model has other k-mer tables; leave out --kmers to go on with them");
}

models::Pool pool_of(const FinetuneOptions& options) {
  return options.pool == PoolChoice::mean ? models::Pool::mean : models::Pool::last;
}

void set_up_genomes(const FinetuneOptions& options, TrainingOptions& training, TrainingJob& job) {
  if (!options.table.label_columns.empty() || options.table.task != TaskChoice::from_labels || options.table.balanced ||
      options.table.aligned || options.table.exact_labels || options.table.strand != StrandChoice::from_model ||
      training.patience) {
    throw UsageError(
        "--label-column, --exact-labels, --task, --class-weights, --aligned, --strand and --patience are for --table");
  }
  if (options.genomes.decoys > 0.5) throw UsageError("--decoys must be at most 0.5");
  const ClassTask task{.files = list_class_files(options),
                       .reads = {options.genomes.max_n, options.genomes.errors, options.genomes.decoys},
                       .min_length = options.genomes.min_length.value_or(training.length.value_or(kDefaultMinLength)),
                       .pool = pool_of(options)};
  job.valid_files = options.valid.size();
  job.settings.update({{"min-length", task.min_length}, {"max-n", options.genomes.max_n}});
  if (options.genomes.errors != io::ReadErrors::none)
    job.settings["errors"] = io::kReadErrorNames[static_cast<size_t>(options.genomes.errors)];
  if (options.genomes.decoys > 0) job.settings["decoys"] = options.genomes.decoys;
  if (!options.genomes.samples.empty()) job.settings["samples"] = sheet_checksum(task.files);
  for (const ClassFiles::File& file : task.files.files) {
    if (file.part) training.split.whole_files[job.files.size()] = *file.part;
    job.files.push_back(file.path);
    job.file_classes.push_back(task.files.classes[file.label]);
  }
  job.fit_head = [&options, task](models::Model& model, const models::WeightSource& fresh) {
    model.set_head(task.files.classes, fresh, options.genomes.decoys > 0);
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
  if (!options.from_scratch && training.model.empty()) training.model = kDefaultBaseModel;
  const std::optional<models::KmerShape> kmers = kmers_for(options);
  if (kmers && training.freeze) throw UsageError("--freeze trains only the head, so it cannot add --kmers");

  TrainingJob job{.command = "finetune",
                  .fresh_learning_rate = 4e-3,
                  .continued_learning_rate = training.freeze ? kProbeLearningRate : 1e-3,
                  .fewest_default_windows = 16,
                  .scheduled_share_of_time = 0.85,
                  .settings = {{"pool", options.pool == PoolChoice::mean ? "mean" : "last"}}};
  if (kmers) job.settings["kmers"] = {{"lengths", kmers->lengths}, {"width", kmers->width}};
  std::optional<TableTask> table;
  options.table.path.empty() ? set_up_genomes(options, training, job) : table.emplace(options).set_up(training, job);
  job.fit_head = [&, fit_task = job.fit_head](models::Model& model, const models::WeightSource& fresh) {
    fit_task(model, fresh);
    if (kmers) fit_kmer_tables(model, *kmers, fresh);
    model.card.pool = pool_of(options);
  };
  use(training, job);
}

Outcome finetune(const FinetuneOptions& options) { return run_job(options); }

}  // namespace dnamamba::pipelines
