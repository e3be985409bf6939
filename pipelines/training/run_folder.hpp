// A training run's output folder: its checkpoints, its metrics and, at the end, its model.
#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <functional>
#include <optional>

#include "io/base/folder_lock.hpp"
#include "models/model.hpp"
#include "pipelines/core/options.hpp"
#include "pipelines/training/adamw.hpp"
#include "pipelines/training/run_monitor.hpp"
#include "pipelines/training/schedule.hpp"

namespace dnamamba::pipelines {

// With the weights and the optimiser's moments, all that a run needs to go on.
struct RunState {
  Schedule schedule;
  int64_t micro_batch_rows = 0;
  int64_t step = 0, tokens = 0;
  double seconds = 0;
  int64_t validations = 0, validation_bases = 0;
  io::Json final_metrics;  // of the last step, once it is taken

  // The validated weights with the highest selection metric.
  struct Best {
    double selection_metric = 0;
    int64_t step = 0, validation = 0;
    models::NamedTensors weights;
  };
  std::optional<Best> best;

  [[nodiscard]] int64_t rows_at_once() const { return std::min(micro_batch_rows, schedule.batch_tokens); }
};

class RunFolder {
 public:
  // Makes and locks the folder. Refuses one that holds a model or an input that the run would replace.
  RunFolder(const TrainingOptions& options, const std::vector<std::string>& inputs);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] bool finished() const;
  [[nodiscard]] std::optional<std::filesystem::path> newest_checkpoint() const;

  RunState restore(const std::filesystem::path& checkpoint, AdamW& optimiser);
  // Cuts the metrics back to where a restored checkpoint was made, or else empties them.
  void open_metrics(LossUnit unit);

  void add_metrics(const io::Json& line);
  void write_report(const std::string& title, const std::string& status) { monitor_->write_report(title, status); }
  // Writes, syncs and renames; keeps the last two.
  void checkpoint(const RunState& state, const models::Model& model, const AdamW& optimiser);

 private:
  std::filesystem::path path_;
  io::ClaimedFolder claim_;
  int64_t kept_metrics_bytes_ = 0;
  std::ofstream metrics_;
  std::optional<RunMonitor> monitor_;
};

// A run's metrics, a step at a time. Nothing if they were deleted, and no line that a power cut has damaged.
void read_metrics(const std::filesystem::path& run_folder, const std::function<void(const io::Json&)>& take);

}  // namespace dnamamba::pipelines
