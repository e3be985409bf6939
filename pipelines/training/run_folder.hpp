// A training run's output folder: its checkpoints, its metrics and, at the end, its model.
#pragma once

#include <filesystem>
#include <fstream>
#include <functional>
#include <optional>

#include "io/base/folder_lock.hpp"
#include "models/model.hpp"
#include "pipelines/core/options.hpp"
#include "pipelines/training/adamw.hpp"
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
};

class RunFolder {
 public:
  // Makes and locks the folder. Refuses one that holds a model or an input that the run would replace.
  RunFolder(const TrainingOptions& options, const std::vector<std::string>& inputs);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] bool finished() const;
  [[nodiscard]] std::optional<std::filesystem::path> newest_checkpoint() const;

  // Also cuts the metrics back to where the checkpoint was made.
  RunState restore(const std::filesystem::path& checkpoint, AdamW& optimiser);
  void start_afresh(const std::string& split_bed);

  void add_metrics(const io::Json& line);
  // Writes, syncs and renames; keeps the last two.
  void checkpoint(const RunState& state, const models::Model& model, const AdamW& optimiser);

 private:
  void keep_metrics(int64_t bytes);

  std::filesystem::path path_;
  io::ClaimedFolder claim_;
  std::ofstream metrics_;
};

// A run's metrics, a step at a time. Nothing if they were deleted.
void read_metrics(const std::filesystem::path& run_folder, const std::function<void(const io::Json&)>& take);

}  // namespace dnamamba::pipelines
