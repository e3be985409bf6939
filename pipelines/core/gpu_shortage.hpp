// Going on with smaller batches when another program takes GPU memory.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <limits>

namespace dnamamba::pipelines {

bool is_out_of_gpu_memory(const std::exception& failure);

// Runs the work, and returns what it threw if that was for lack of GPU memory. Other failures pass through.
std::exception_ptr shortage_during(const std::function<void()>& work);

// The most rows to put on the device at once. It falls each time that GPU memory runs short, and never rises.
class RowLimit {
 public:
  explicit RowLimit(int64_t rows = std::numeric_limits<int64_t>::max()) : rows_(rows) {}

  [[nodiscard]] int64_t rows() const { return rows_; }
  // Runs work on that many rows. If memory runs short it warns and returns false, or throws if fewer rows cannot help.
  bool attempt(int64_t rows, const std::function<void()>& work);

 private:
  int64_t rows_;
};

}  // namespace dnamamba::pipelines
