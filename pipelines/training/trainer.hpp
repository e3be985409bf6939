// One training step: samples, micro-batches, gradients, update.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "pipelines/core/gpu_shortage.hpp"
#include "pipelines/training/adamw.hpp"
#include "pipelines/training/distributed/ranks.hpp"
#include "pipelines/training/objective.hpp"
#include "pipelines/training/replayed_step.hpp"

namespace dnamamba::pipelines {

// Sample i of a step, or group i, depends only on (seed, step, i) and the length, so a step can be made again exactly.
struct StepShape {
  int64_t seed = 0, step = 0;
  int64_t length = 0;
  int64_t batch_tokens = 0;
  int64_t micro_batch_rows = 0;
  Shard share;  // of the samples; the trainer sets it

  bool operator==(const StepShape&) const = default;
};

struct StepReport {
  int64_t tokens = 0;
  double loss = 0;
  double gradient_norm = 0;
  int64_t micro_batch_rows = 0;  // fewer than were asked for, once memory has run short
};

class Trainer {
 public:
  Trainer(const models::TrainableModel& model, const Objective& objective, const Ranks& ranks,
          const Recipe& recipe = {});

  // While the device works, the host prepares `next`. `stop` is asked between micro-batches; if it says so,
  // on any rank, the step is dropped and the weights stay as they were.
  std::optional<StepReport> step(const StepShape& shape, double learning_rate, const StepShape& next,
                                 const std::function<bool()>& stop);

  // Bases per second of forward and backward passes, with the host's work beside them. They change nothing.
  double measure_rate(const StepShape& shape);

  AdamW& optimiser() { return optimiser_; }
  [[nodiscard]] const models::TrainedParameters& parameters() const { return model_.parameters(); }

 private:
  struct MicroBatch {
    Batch batch;
    at::Tensor labels;
  };

  struct Prepared {
    StepShape shape;
    std::vector<MicroBatch> parts;
    int64_t tokens = 0, loss_terms = 0;  // on all ranks
    bool is_regular = true;              // every sample has the shape's length
  };

  [[nodiscard]] StepShape fitted(StepShape shape) const;
  [[nodiscard]] StepShape own_share(StepShape shape) const;
  using Group = std::vector<Sample>;

  [[nodiscard]] std::deque<Group> draw(const StepShape& shape, int64_t first_index, int64_t count) const;
  [[nodiscard]] Prepared prepare(const StepShape& shape) const;
  // Leaves the step's gradients and returns its loss, or an undefined one if stopped. Out of GPU memory, it starts
  // again with smaller micro-batches.
  at::Tensor find_gradients(Prepared& step, const std::function<bool()>& stop);
  at::Tensor accumulate(const Prepared& step, const std::function<bool()>& stop);
  [[nodiscard]] bool can_replay(const Prepared& step) const;
  // Empty if memory ran short, which ends the replaying.
  std::optional<StepReport> replay(const Prepared& step, double learning_rate, const StepShape& next);
  // Returns false, and clears the gradients, if any rank was stopped.
  bool all_reduce_gradients(const at::Tensor& loss, const StepShape& next, const std::function<bool()>& stop);

  const models::TrainableModel& model_;
  const Objective& objective_;
  const Ranks& ranks_;
  AdamW optimiser_;
  bool replays_;
  std::optional<ReplayedStep> replayed_;
  Prepared upcoming_;
  RowLimit limit_;
};

}  // namespace dnamamba::pipelines
