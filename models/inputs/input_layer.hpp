#pragma once

#include "models/inputs/tokeniser.hpp"
#include "models/ops/context.hpp"

namespace dnamamba::models {

// Makes the residual's first rows.
class InputLayer {
 public:
  InputLayer() = default;
  InputLayer(const InputLayer&) = delete;
  InputLayer& operator=(const InputLayer&) = delete;
  virtual ~InputLayer() = default;

  [[nodiscard]] virtual const Tokeniser& tokeniser() const = 0;
  // fp32 [rows, width], from its tokeniser's ids [rows, patch].
  [[nodiscard]] virtual Array forward(const Context& context, const Array& ids, Saved* saved) const = 0;
  // What it takes beside the residual.
  [[nodiscard]] virtual int64_t bytes_per_row() const = 0;
};

}  // namespace dnamamba::models
