// What pretrain and finetune share: from files and options to a running TrainingLoop.
#pragma once

#include <functional>
#include <memory>

#include "pipelines/core/training_options.hpp"
#include "pipelines/training/objective.hpp"

namespace dnamamba::pipelines {

struct TrainingData {
  io::Genome genome;
  io::Split split;
};

class TrainingSetup;

struct TrainingJob {
  std::string command;
  std::vector<std::string> files;
  std::vector<std::string> file_classes;  // for each file, where it has a class
  std::vector<std::string> label_files;
  size_t valid_files = 0;          // how many of the last files are all validation
  double fresh_learning_rate = 0;  // the highest defaults, for fresh weights and for -m
  double continued_learning_rate = 0;
  int64_t fewest_default_windows = 1;     // in a step
  double scheduled_share_of_time = 0.95;  // the rest of --max-time is for the held-out data and for saving
  double default_epochs = 2, default_steps = 1024;
  double fewest_default_tokens = 0x1p22, most_default_tokens = 0x1p62;
  bool keeps_weights = false;              // it takes no step, and only validates and saves
  bool keeps_copy_hints = false;           // of the starting model
  io::Json settings = io::Json::object();  // the job's own options, which a resumed run must repeat

  const TrainingData* data = nullptr;  // where the job has read its files itself

  std::function<void(models::Model&, const models::WeightSource& fresh)> fit_head;
  // Once the data are loaded, it may change the options and the model.
  std::function<void(TrainingSetup&, const Runtime&)> fit_to_data;
  // For a model with an index, once the data are loaded and its context is known.
  std::function<void(models::Model&, const TrainingData&, const models::WeightSource& fresh)> fit_index;
  // The model's context is the window length.
  std::function<std::unique_ptr<Objective>(const models::Model&, const TrainingData&)> make_objective;
};

Outcome run_training_job(const TrainingOptions& options, const TrainingJob& job);
// Reads and checks all that the run would, writes nothing, and returns the card that it would start with.
models::Card dry_run_training_job(const TrainingOptions& options, const TrainingJob& job);

}  // namespace dnamamba::pipelines
