// The one trainer's step: samples, micro-batches, gradients, update.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "pipelines/adamw.hpp"
#include "pipelines/objective.hpp"

namespace dnamamba::pipelines {

// Sample i of a step depends only on (seed, step, i) and the length, so a step can be made again exactly.
struct StepShape {
  int64_t seed = 0, step = 0;
  int64_t length = 0;
  int64_t batch_tokens = 0;
  int64_t micro_batch_rows = 0;

  bool operator==(const StepShape&) const = default;
};

struct StepReport {
  int64_t tokens = 0;
  double loss = 0;
  double gradient_norm = 0;
};

// A sequence takes memory by whole tiles.
int64_t padded_rows(int64_t length);

// How many rows can be trained on at once in the runtime's memory.
int64_t trainable_rows(const models::Model& model, const Runtime& runtime);

class Trainer {
 public:
  Trainer(const models::Model& model, const Runtime& runtime, const Objective& objective);

  // While the device works, the host prepares `next`. `stop` is asked between micro-batches; if it says so,
  // the step is dropped and the weights stay as they were.
  std::optional<StepReport> step(const StepShape& shape, double learning_rate, const StepShape& next,
                                 const std::function<bool()>& stop);

  // Bases per second of forward and backward passes, which change nothing.
  double measure_rate(const StepShape& shape);

  AdamW& optimiser() { return optimiser_; }

 private:
  struct MicroBatch {
    Batch batch;
    at::Tensor labels;
  };

  struct Prepared {
    StepShape shape;
    std::vector<MicroBatch> parts;
    int64_t tokens = 0, loss_terms = 0;
  };

  [[nodiscard]] Prepared prepare(const StepShape& shape) const;
  // Returns the part's share of the step's loss.
  at::Tensor accumulate(const MicroBatch& part, int64_t loss_terms);

  const models::Model& model_;
  const Runtime& runtime_;
  const Objective& objective_;
  AdamW optimiser_;
  Prepared upcoming_;
};

}  // namespace dnamamba::pipelines
