#include <fmt/format.h>

#include <algorithm>

#include "io/checksum.hpp"
#include "io/error.hpp"
#include "pipelines/finetune/class_objective.hpp"
#include "pipelines/inference.hpp"
#include "pipelines/training.hpp"
#include "pipelines/training_job.hpp"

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
  const auto& tables = model.backbone().kmer_tables();
  if (!tables) model.add_kmer_tables(shape, fresh);
  if (tables->shape() != shape)
    throw UsageError("the model has other k-mer tables; leave out --kmers to go on with them");
}

io::Json settings_of(const FinetuneOptions& options, const ClassTask& task) {
  io::Json settings{{"min-length", task.min_length},
                    {"max-n", options.max_n},
                    {"pool", task.pool == models::Pool::mean ? "mean" : "last"}};
  if (options.errors != io::ReadErrors::none)
    settings["errors"] = io::kReadErrorNames[static_cast<size_t>(options.errors)];
  if (options.decoys > 0) settings["decoys"] = options.decoys;
  if (!options.samples.empty()) settings["samples"] = sheet_checksum(task.files);
  return settings;
}

}  // namespace

Outcome finetune(const FinetuneOptions& options) {
  TrainingOptions training = options.training;
  if (options.from_scratch && !training.model.empty()) throw UsageError("give -m or --from-scratch, not both");
  if (!options.from_scratch && training.model.empty()) training.model = kDefaultBaseModel;
  if (options.decoys > 0.5) throw UsageError("--decoys must be at most 0.5");
  const ClassTask task{.files = list_class_files(options),
                       .reads = {options.max_n, options.errors, options.decoys},
                       .min_length = options.min_length.value_or(training.length.value_or(kDefaultMinLength)),
                       .pool = options.pool == PoolChoice::mean ? models::Pool::mean : models::Pool::last};

  const std::optional<models::KmerShape> kmers = kmers_for(options);

  TrainingJob job{.command = "finetune",
                  .valid_files = options.valid.size(),
                  .fresh_learning_rate = 4e-3,
                  .continued_learning_rate = 1e-3,
                  .fewest_default_windows = 16,
                  .scheduled_share_of_time = 0.85,
                  .settings = settings_of(options, task)};
  if (kmers) job.settings["kmers"] = {{"lengths", kmers->lengths}, {"width", kmers->width}};
  for (const ClassFiles::File& file : task.files.files) {
    if (file.part) training.split.whole_files[job.files.size()] = *file.part;
    job.files.push_back(file.path);
    job.file_classes.push_back(task.files.classes[file.label]);
  }
  job.fit_head = [&](models::Model& model, const models::WeightSource& fresh) {
    model.set_head(task.files.classes, fresh, options.decoys > 0);
    if (kmers) fit_kmer_tables(model, *kmers, fresh);
    model.card.taxa = task.files.taxa;
    model.card.pool = task.pool;
  };
  job.make_objective = [&](const io::Genome& genome, const io::Split& split, int64_t length) {
    if (options.min_length > length)
      throw UsageError(fmt::format("--min-length must not be above the window length, {}", length));
    return make_class_objective(genome, split, task);
  };
  return run_training_job(training, job);
}

}  // namespace dnamamba::pipelines
