// `finetune` on genomes in a taxonomy.
#pragma once

#include "pipelines/datasets/taxon_index.hpp"
#include "pipelines/training/training_job.hpp"

namespace dnamamba::pipelines {

// It trains a model, unless it starts from one with an index. It then grafts the genomes on: their k-mers join the
// index and their taxa the tree, and no weight changes, so the model forgets nothing.
class TaxonTask {
 public:
  // The first two must outlive it. `kmers` are the tables that the options ask for.
  TaxonTask(const FinetuneOptions& options, const TaxonFiles& listed, std::optional<models::KmerShape> kmers);

  // The job then refers to this.
  void set_up(TrainingOptions& training, TrainingJob& job);

 private:
  void check_options() const;
  void fit_inputs(models::Model& model, const models::WeightSource& fresh) const;
  void fit_index(models::Model& model, const TrainingData& data, const models::WeightSource& fresh);

  const FinetuneOptions& options_;
  const TaxonFiles& listed_;
  std::optional<models::KmerShape> kmers_;
  std::optional<models::Card> stock_;
  TaxonTree tree_;
  std::optional<TaxonIndex> index_;
};

}  // namespace dnamamba::pipelines
