#pragma once

#include "pipelines/core/training_options.hpp"
#include "pipelines/datasets/targets.hpp"
#include "pipelines/training/training_job.hpp"

namespace dnamamba::pipelines {

// `finetune --table`: its rows, read and split, and the settings that suit them.
class TableTask {
 public:
  TableTask(const FinetuneOptions& options, const std::optional<models::Card>& resumed);

  // Gives the job its data, head and objective, and the options the defaults that suit a table. It must outlive the
  // job.
  void set_up(TrainingOptions& training, TrainingJob& job) const;

 private:
  // Chooses the head and the strands.
  void choose_reading();
  void choose_schedule(TrainingOptions& training) const;
  void fit_head(models::Model& model, const models::WeightSource& fresh) const;
  [[nodiscard]] std::string targets_checksum() const;

  const FinetuneOptions& options_;
  std::vector<std::string> files_;
  models::Card card_;
  Targets targets_;
  TrainingData data_;
  io::Json begun_with_;  // the settings of the run that it resumes, if any
};

}  // namespace dnamamba::pipelines
