#pragma once

#include <ATen/TensorOperators.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "io/base/error.hpp"
#include "models/autograd/gradient.hpp"
#include "models/autograd/parameters.hpp"
#include "models/format/config.hpp"
#include "models/ops/layout.hpp"

namespace dnamamba::models {

// Opaque outside its block. Empty where no sequence resumes.
using BlockState = Tensors;

// Bytes per position.
struct BlockMemory {
  int64_t working;                 // while the forward pass runs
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

// A residual block, norm and add included. Training and streaming are this one call at different lengths.
class Block {
 public:
  Block() = default;
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  virtual ~Block() = default;

  // The residual is fp32 [rows, width], and may be overwritten. Other activations have type `precision`.
  // The layout's incoming slots index `state`, which is replaced by the outgoing ones.
  [[nodiscard]] virtual at::Tensor forward(const at::Tensor& residual, const Layout& layout, at::ScalarType precision,
                                           BlockState& state) const = 0;

  // For a residual [sequences, width], from zero states. A state that grows holds the last `context` positions.
  // By default it throws, for blocks that cannot generate.
  [[nodiscard]] virtual Stepper stepper(const at::Tensor& /*residual*/, int64_t /*context*/) const {
    throw Error("this model cannot generate: its blocks cannot take one position at a time");
  }

  [[nodiscard]] virtual BlockMemory memory(at::ScalarType precision) const = 0;
};

using BlockMaker = std::unique_ptr<Block> (*)(const Config&, const ParameterScope&);

}  // namespace dnamamba::models
