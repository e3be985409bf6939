#pragma once

#include "pipelines/training/training_job.hpp"

namespace dnamamba::pipelines {

// What can be told without reading any file. Returns the inputs.
std::vector<std::string> check_training_options(const TrainingOptions& options, const TrainingJob& job);

// The steps after loading the genome, for a job that does that itself.
void split_data(const TrainingOptions& options, const TrainingJob& job, TrainingData& data);
void log_data(const TrainingData& data, double seconds);

// A run's starting model, with its card, and its data. Making one writes nothing.
class TrainingSetup {
 public:
  TrainingSetup(const TrainingOptions& options, const TrainingJob& job, const Runtime& runtime);

  [[nodiscard]] const TrainingData& data() const { return given_ != nullptr ? *given_ : loaded_; }

  models::Model model;
  int64_t fitting_rows = 0;  // in the device's memory
  int64_t length = 0;

 private:
  TrainingSetup(const TrainingOptions& options, const TrainingJob& job, const Runtime& runtime,
                const models::WeightSource& fresh);

  const TrainingData* given_;
  TrainingData loaded_;
};

}  // namespace dnamamba::pipelines
