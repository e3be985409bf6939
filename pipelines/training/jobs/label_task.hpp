#pragma once

#include "pipelines/datasets/base_labels.hpp"
#include "pipelines/training/training_job.hpp"

namespace dnamamba::pipelines {

// `finetune GENOME` with --annotation, --labels or --signal: the genomes and their labels, read and split.
class LabelTask {
 public:
  // Gives the job its data, head and objective, and the options the defaults that suit it. It must outlive the job.
  LabelTask(const FinetuneOptions& options, std::optional<models::KmerShape> kmers, TrainingOptions& training,
            TrainingJob& job);

 private:
  void load(const TrainingOptions& training, TrainingJob& job);
  void fit_head(models::Model& model, const models::WeightSource& fresh) const;
  [[nodiscard]] bool goes_on_with_its_head() const;

  const FinetuneOptions& options_;
  std::optional<models::KmerShape> kmers_;
  TrainingData data_;
  std::unique_ptr<BaseLabels> labels_;
};

}  // namespace dnamamba::pipelines
