#pragma once

#include <functional>
#include <memory>

#include "io/base/error.hpp"
#include "models/format/config.hpp"
#include "models/ops/context.hpp"

namespace dnamamba::models {

// Opaque outside its block. Empty where no sequence resumes.
using BlockState = Arrays;

// Bytes per position.
struct BlockMemory {
  int64_t working;                 // while the forward pass of inference runs
  int64_t kept;                    // until the backward pass
  int64_t backward = 2 * working;  // while that runs
};

// A block that takes one position of each of several sequences at a time, with states of its own.
struct Stepper {
  // Updates the residual that it was made for. On a GPU it only launches one kernel.
  std::function<void()> step;
  // Gives `count` sequences from the `first` the state that `forward` left in slot 0.
  std::function<void(const BlockState&, int64_t first, int64_t count)> resume;
  int64_t bytes_per_sequence = 0;
};

// What a Stepper is made for. The weights and the arena must outlive it.
struct StepContext {
  const Weights& weights;
  Arena& arena;
  Array residual;   // [sequences, width]
  int64_t context;  // a state that grows holds so many of the last positions
};

// A residual block, norm and add included. It holds sizes and the ids of its weights, and no values.
class Block {
 public:
  Block() = default;
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  virtual ~Block() = default;

  // Adds to the residual, fp32 [rows, width], in place. Training and streaming are this one call at different lengths.
  // The layout's incoming slots index `state`, which is replaced by the outgoing ones.
  virtual void forward(const Context& context, const Array& residual, BlockState& state, Saved* saved) const = 0;

  // From zero states. By default it throws, for blocks that cannot generate.
  [[nodiscard]] virtual Stepper stepper(const StepContext& /*context*/) const {
    throw Error("this model cannot generate: its blocks cannot take one position at a time");
  }

  [[nodiscard]] virtual BlockMemory memory(Arena& arena, Precision precision) const = 0;

  // Empty unless inference takes it as one kernel of a GPU. Only then may a Context have a source or a direction.
  [[nodiscard]] virtual std::optional<kernels::ScheduleRule> fusion(Arena& /*arena*/, Precision /*precision*/) const {
    return std::nullopt;
  }
};

using BlockMaker = std::unique_ptr<Block> (*)(const Config&, const ParameterScope&);

}  // namespace dnamamba::models
