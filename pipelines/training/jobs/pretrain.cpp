#include "io/base/error.hpp"
#include "pipelines/training/jobs/jobs.hpp"
#include "pipelines/training/jobs/pretrain_recipe.hpp"
#include "pipelines/training/jobs/with_job.hpp"
#include "pipelines/training/objectives/base_objective.hpp"
#include "pipelines/training/objectives/contrastive_objective.hpp"

namespace dnamamba::pipelines {
namespace {

void set_up_prediction(const PretrainOptions& options, TrainingJob& job) {
  if (options.copy_hints) job.settings["copy-hints"] = *options.copy_hints;
  job.keeps_copy_hints = true;
  job.fit_head = [](models::Model& model, const models::WeightSource& fresh) { model.set_head({}, fresh); };
  job.fit_to_data = [&options](TrainingSetup& setup, const Runtime& runtime) {
    fit_pretraining(setup, runtime, options.copy_hints);
  };
  job.make_objective = [](const models::Model& model, const TrainingData& data) {
    return make_base_objective(data.genome, data.split, model.config.bidirectional);
  };
}

// With these a model can find the reading frame, and so see how a genome uses its codons.
void add_frame_tables(models::Model& model, const models::WeightSource& fresh) {
  model.add_kmer_tables({.lengths = {3}, .frames = true}, [&](models::ParameterSpec spec) {
    // From zero, a table would long hold nothing but the GC content.
    if (spec.name.starts_with("kmers.table_")) spec.start = models::normal(0.1);
    return fresh(spec);
  });
}

// The recipe of @contigs-v1.
void set_up_contrast(const PretrainOptions& options, TrainingOptions& training, TrainingJob& job) {
  constexpr int64_t kLayers = 4, kLength = 512;
  if (options.copy_hints == true) throw UsageError("--copy-hints is not for --objective contrastive");
  const bool is_fresh = training.model.empty();
  if (ShapeOptions& shape = training.shape; is_fresh) {
    shape.masked = shape.alternating = true;
    if (!shape.preset && !shape.layers) shape.layers = kLayers;
  }
  if (!training.length) training.length = kLength;
  job.fresh_learning_rate = 4e-3;
  job.default_steps = 16384;
  job.settings["objective"] = "contrastive";
  job.fit_head = [is_fresh](models::Model& model, const models::WeightSource& fresh) {
    model.set_head({}, fresh);
    model.card.contrastive = true;
    if (is_fresh) add_frame_tables(model, fresh);
  };
  job.fit_to_data = [](TrainingSetup& setup, const Runtime& runtime) { fit_pretraining(setup, runtime, false); };
  job.make_objective = [](const models::Model& /*model*/, const TrainingData& data) {
    return make_contrastive_objective(data);
  };
}

}  // namespace

void with_job(const PretrainOptions& options, const JobUser& use) {
  TrainingOptions training = options.training;
  TrainingJob job{.command = "pretrain",
                  .files = options.genomes,
                  .valid_files = options.valid.size(),
                  .fresh_learning_rate = 8e-3,
                  .continued_learning_rate = 2e-3};
  job.files.insert(job.files.end(), options.valid.begin(), options.valid.end());
  training.shape.contrastive ? set_up_contrast(options, training, job) : set_up_prediction(options, job);
  use(training, job);
}

Outcome pretrain(const PretrainOptions& options) { return run_job(options); }

}  // namespace dnamamba::pipelines
