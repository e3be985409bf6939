#include "pipelines/training/jobs/label_task.hpp"

#include <cmath>

#include "io/base/error.hpp"
#include "io/base/log.hpp"
#include "io/sources/genome_loader.hpp"
#include "models/heads/per_base_head.hpp"
#include "pipelines/datasets/labelled_windows.hpp"
#include "pipelines/datasets/stored_card.hpp"
#include "pipelines/training/jobs/kmer_options.hpp"
#include "pipelines/training/objectives/label_objective.hpp"
#include "pipelines/training/training_setup.hpp"

namespace dnamamba::pipelines {
namespace {

void check_label_options(const FinetuneOptions& options) {
  const GenomeClassOptions& genomes = options.genomes;
  const TableOptions& table = options.table;
  task_of(options.labels);
  if (options.labelled_genomes.empty()) throw UsageError("name the genome that the labels are of");
  if (!table.path.empty() || !genomes.classes.empty() || !genomes.samples.empty() || !genomes.folder.empty())
    throw UsageError("labels for each base do not go with --table, --class, --samples or --genomes");
  if (!genomes.taxonomy.empty() || genomes.patch || genomes.index_density || genomes.min_length || genomes.errors ||
      genomes.decoys || genomes.max_n != kDefaultMaxN || options.pool != PoolChoice::mean || table.has_settings())
    throw UsageError("the options for reads, taxonomies and tables are not for labels of each base");
}

void choose_gene_finder_shape(TrainingOptions& training) {
  constexpr int64_t kLayers = 8, kLength = 16384;
  ShapeOptions& shape = training.shape;
  if (!shape.masked) shape.masked = shape.alternating = true;
  if (!shape.preset && !shape.layers) shape.layers = kLayers;
  if (training.length) return;
  training.length = kLength;
  training.length_warmup = true;
}

// With it, a fresh model starts by giving each label its share of the genome.
float starting_bias(models::Task task, double share) {
  constexpr double kFloor = 1e-6;
  if (task == models::Task::signal) return 0;
  return static_cast<float>(std::log((share + kFloor) / (task == models::Task::genes ? 1 : 1 - share + kFloor)));
}

}  // namespace

LabelTask::LabelTask(const FinetuneOptions& options, std::optional<models::KmerShape> kmers, TrainingOptions& training,
                     TrainingJob& job)
    : options_(options), kmers_(std::move(kmers)) {
  check_label_options(options);
  if (training.model.empty()) choose_gene_finder_shape(training);
  if (training.model.empty() && training.shape.alternating) {
    if (!kmers_) kmers_ = models::KmerShape{{3}};
    kmers_->frames = task_of(options.labels) == models::Task::genes;
  }
  load(training, job);
  job.default_epochs = 20;
  job.default_steps = 8192;
  job.fewest_default_windows = 2;
  job.settings = {{"task", models::kTaskNames[static_cast<size_t>(labels_->card.task)]}, {"labels", labels_->checksum}};
  if (kmers_) job.settings["kmers"] = {{"lengths", kmers_->lengths}, {"width", kmers_->width}};
  job.fit_head = [this](models::Model& model, const models::WeightSource& fresh) { fit_head(model, fresh); };
  job.make_objective = [this](const models::Model& model, const TrainingData& data) {
    return make_label_objective(model.card, *labels_, data.split);
  };
}

void LabelTask::load(const TrainingOptions& training, TrainingJob& job) {
  job.files = options_.labelled_genomes;
  job.files.insert(job.files.end(), options_.valid.begin(), options_.valid.end());
  job.valid_files = options_.valid.size();
  job.label_files = options_.labels.paths();
  check_training_options(training, job);

  const io::Stopwatch watch;
  data_.genome = io::load_genome(job.files, training.reference);
  labels_ = read_base_labels(options_.labels, data_.genome);
  TrainingOptions labelled = training;
  labelled.split.labelled = labels_->contigs;
  split_data(labelled, job, data_);
  log_data(data_, watch.seconds());
  job.data = &data_;
}

bool LabelTask::goes_on_with_its_head() const {
  const std::optional<models::Card> before = stored_card(options_.training.model);
  const models::Card& now = labels_->card;
  return before && before->task == now.task && before->classes == now.classes && before->stranded == now.stranded;
}

void LabelTask::fit_head(models::Model& model, const models::WeightSource& fresh) const {
  models::Card& card = model.card;
  card.task = labels_->card.task;
  card.classes = labels_->card.classes;
  card.stranded = labels_->card.stranded;
  card.takes_reads = false;
  if (model.config.equivariant && card.stranded)
    throw UsageError("an equivariant model gives both strands the same labels, so it cannot learn stranded ones");

  const LabelledWindows windows(*labels_, data_.split.train);
  const std::vector<LabelledWindows::Moments> moments = windows.moments();
  if (card.task == models::Task::signal) {
    if (moments[0].deviation == 0) throw Error(options_.labels.signal + ": it is the same all over the training bases");
    card.value_mean = moments[0].mean;
    card.value_deviation = moments[0].deviation;
  } else if (!windows.has_anchors()) {
    throw Error("every label lies in the held-out data; change the split options");
  }
  if (kmers_) fit_kmer_tables(model, *kmers_, fresh);
  if (goes_on_with_its_head()) return;
  model.set_per_base_head([&](const models::ParameterSpec& spec) {
    models::Array values = fresh(spec);
    for (size_t i = 0; spec.name == models::PerBaseHead::kBias && i < moments.size(); ++i)
      values.as<float>()[i] = starting_bias(card.task, moments[i].mean);
    return values;
  });
}

}  // namespace dnamamba::pipelines
