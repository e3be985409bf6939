// The engine's middle stage: from batches to the model's outputs.
#pragma once

#include <tbb/enumerable_thread_specific.h>
#include <tbb/task_arena.h>

#include "pipelines/core/batch.hpp"
#include "pipelines/core/gpu_shortage.hpp"
#include "pipelines/engine/batch_planner.hpp"
#include "pipelines/engine/engine.hpp"

namespace dnamamba::pipelines {

// Takes the batches in order, and carries the state from each to the next. It gives a row for each slice, or with
// bins for each position. On a GPU it only queues the work, so the next batch can be queued behind it.
class ModelStage {
 public:
  ModelStage(const models::PreparedModel& model, const EngineSettings& settings, const Cutting& cutting)
      : model_(model),
        settings_(settings),
        readout_(cutting.readout),
        streams_(cutting.streams),
        limit_(model.arena, cutting.batch_rows) {}

  // The shares hold the slices, in order.
  models::Array run(std::span<const Slice> slices, const std::vector<Batch>& shares);
  // The same for shares that need nothing of the batch before, which may then run at any time. Undefined for others.
  models::Array run_if_independent(std::span<const Slice> slices, const std::vector<Batch>& shares);
  // The prefixes' rows, and then the suffixes'.
  models::Array run(std::span<const PrefixTree> forks);

 private:
  struct ForkOutputs {
    models::Arrays prefixes, suffixes;
  };

  [[nodiscard]] Batch batch_of(std::span<const Slice> slices) const;
  models::Array outputs(const Batch& batch, models::State& state) const;
  models::Array side_by_side(const std::vector<Batch>& shares, const models::State& entering);
  models::Array in_parts_that_fit(std::span<const Slice> slices, const Batch* whole = nullptr);
  void run_forks(std::span<const PrefixTree> forks, ForkOutputs& out);
  void run_together(std::span<const PrefixTree> forks, ForkOutputs& out) const;
  void run_in_turn(const PrefixTree& fork, ForkOutputs& out);

  const models::PreparedModel& model_;
  const EngineSettings& settings_;
  Readout readout_;
  bool streams_;
  models::State state_;
  RowLimit limit_;
  // An arena of one slot for each thread, in which a share's parallel loops run serially.
  tbb::enumerable_thread_specific<tbb::task_arena> alone_{1};
};

}  // namespace dnamamba::pipelines
