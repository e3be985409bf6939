// A pipeline's stages, joined: each writes into the run's folder and takes the model of the one before.
#pragma once

#include "models/format/card.hpp"
#include "pipelines/chain/manifest.hpp"
#include "pipelines/classify/samples.hpp"

namespace dnamamba::pipelines {

struct Chain : PipelineOptions {
  // Refuses options that the chain sets, and inputs that are not files that it can read twice.
  explicit Chain(PipelineOptions options);

  // Evaluation's options for that model: without data of its own, what training held out.
  [[nodiscard]] EvaluateOptions evaluation_of(const models::Card& card) const;

  Work pretraining, finetuning, evaluation;
  std::vector<ReadSample> samples;
  std::vector<Work> classifications;  // one for each sample

 private:
  void join_training(const char* name, TrainingOptions& training, const TypedOptions& typed, Work& work);
  void join_pretraining();
  void join_finetuning();
  void join_evaluation();
  void join_classification();
  void take_model(const char* name, const TypedOptions& typed, std::string& model) const;
  void settle(Work& work) const;

  std::string newest_model_;
  std::vector<std::string> training_files_;  // of that model, in its card's order
  std::string training_reference_;
};

}  // namespace dnamamba::pipelines
