#pragma once

#include "pipelines/core/training_options.hpp"
#include "pipelines/datasets/targets.hpp"
#include "pipelines/training/training_job.hpp"

namespace dnamamba::pipelines {

// `finetune --table`: its rows, read and split.
class TableTask {
 public:
  explicit TableTask(const FinetuneOptions& options);

  // Gives the job its data, head and objective, and the options the defaults that suit a table. It must outlive the
  // job.
  void set_up(TrainingOptions& training, TrainingJob& job) const;

 private:
  void fit_head(models::Model& model, const models::WeightSource& fresh) const;
  [[nodiscard]] std::string targets_checksum() const;

  const FinetuneOptions& options_;
  std::vector<std::string> files_;
  models::Card card_;
  Targets targets_;
  TrainingData data_;
};

}  // namespace dnamamba::pipelines
