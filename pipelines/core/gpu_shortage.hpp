// Going on with smaller batches when another program takes GPU memory.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>

#include "models/arrays/arena.hpp"

namespace dnamamba::pipelines {

// The most rows to put on the device at once. It falls each time that GPU memory runs short, and never rises.
class RowLimit {
 public:
  explicit RowLimit(models::Arena& arena, int64_t rows = std::numeric_limits<int64_t>::max())
      : arena_(arena), rows_(rows) {}

  [[nodiscard]] int64_t rows() const { return rows_; }
  // Runs work on that many rows. If memory runs short it warns and returns false, or throws if fewer rows cannot help.
  bool attempt(int64_t rows, const std::function<void()>& work);

 private:
  models::Arena& arena_;
  int64_t rows_;
};

}  // namespace dnamamba::pipelines
