#pragma once

#include "io/base/log.hpp"
#include "pipelines/training/run_folder.hpp"
#include "pipelines/training/trainer.hpp"
#include "pipelines/training/training_job.hpp"

namespace dnamamba::pipelines {

// Takes steps until the schedule ends, --stop-after passes or a signal arrives, with validation, metrics,
// checkpoints and a progress line. If the schedule ends, it publishes the model. Of several ranks, the leader runs it.
struct TrainingLoop {
  const TrainingOptions& options;
  const Runtime& runtime;
  Ranks& ranks;
  const io::Stopwatch& since_start;
  const Objective& objective;
  models::Model& model;
  Trainer& trainer;
  RunFolder& folder;
  RunState state;
  const TrainingData& data;

  Outcome run();

 private:
  [[nodiscard]] double progress(double steps_ahead = 0) const;
  [[nodiscard]] StepShape shape_of_step(int64_t ahead) const;
  [[nodiscard]] bool must_stop() const;
  io::Json take_step();
  bool validate_if_due(io::Json& metrics);
  void keep_if_best(std::optional<double> selection_metric);
  [[nodiscard]] bool is_out_of_patience() const;
  bool return_to_best(std::optional<double> selection_metric);
  void record_progress();
  void checkpoint();
  void report(const std::string& status);
  void report_progress(std::string_view word);
  Outcome stop();
  Outcome train();
  void publish();
};

}  // namespace dnamamba::pipelines
