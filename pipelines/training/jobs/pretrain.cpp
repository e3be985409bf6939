#include "pipelines/training/jobs/jobs.hpp"
#include "pipelines/training/jobs/with_job.hpp"
#include "pipelines/training/objectives/base_objective.hpp"
#include "pipelines/training/training_job.hpp"

namespace dnamamba::pipelines {

void with_job(const PretrainOptions& options, const JobUser& use) {
  TrainingJob job{.command = "pretrain",
                  .files = options.genomes,
                  .valid_files = options.valid.size(),
                  .fresh_learning_rate = 8e-3,
                  .continued_learning_rate = 2e-3};
  job.files.insert(job.files.end(), options.valid.begin(), options.valid.end());
  job.fit_head = [](models::Model& model, const models::WeightSource& fresh) { model.set_head({}, fresh); };
  job.make_objective = [](const models::Model& model, const TrainingData& data) {
    return make_base_objective(data.genome, data.split, model.config.bidirectional);
  };
  use(options.training, job);
}

Outcome pretrain(const PretrainOptions& options) { return run_job(options); }

}  // namespace dnamamba::pipelines
