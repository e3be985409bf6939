#pragma once

#include "pipelines/training/training_job.hpp"

namespace dnamamba::pipelines {

// Makes the checks that need no file to be read. Returns the inputs.
std::vector<std::string> check_training_options(const TrainingOptions& options, const TrainingJob& job);

// The steps after loading the genome, for a job that does that itself.
void split_data(const TrainingOptions& options, const TrainingJob& job, TrainingData& data);
void log_data(const TrainingData& data, double seconds);

// The length of the longest training interval.
int64_t longest_stretch(const io::Split& split);

// A run's starting model, with its card, and its data. Making one writes nothing.
class TrainingSetup {
 public:
  TrainingSetup(const TrainingOptions& given, const TrainingJob& job, const Runtime& runtime);

  [[nodiscard]] const TrainingData& data() const { return given_ != nullptr ? *given_ : loaded_; }

  TrainingOptions options;  // with what the starting model and the data have settled
  models::WeightSource fresh;
  models::Model model;
  int64_t fitting_rows = 0;  // in the device's memory
  int64_t length = 0;

 private:
  // Throws if no window fits.
  void fit_into_memory(const Runtime& runtime);

  const TrainingData* given_;
  TrainingData loaded_;
};

}  // namespace dnamamba::pipelines
