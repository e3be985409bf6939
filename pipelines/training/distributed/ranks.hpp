// The processes of one training run. Each call is collective, and for a process that runs alone it does nothing.
#pragma once

#include <ATen/core/Tensor.h>

#include <memory>
#include <vector>

#include "io/base/json.hpp"
#include "models/arrays/array.hpp"
#include "pipelines/training/distributed/placement.hpp"

namespace dnamamba::pipelines {

class Ranks {
 public:
  // Alone. It opens no socket.
  Ranks() = default;
  // Waits for the others. A call throws once one of them has died, or has kept it waiting for `timeout` seconds.
  Ranks(const Placement& place, models::Device device, double timeout);

  [[nodiscard]] int64_t index() const { return index_; }
  [[nodiscard]] int64_t count() const { return count_; }
  [[nodiscard]] bool leads() const { return index_ == 0; }
  [[nodiscard]] bool joined() const { return links_ != nullptr; }

  // Through Gloo, whatever the device, because it notices a dead rank at once.
  void copy_from_leader(io::Json& message) const;
  [[nodiscard]] int64_t all_reduce_max(int64_t value) const;

  // In place, for fp32 tensors on the device. GPUs use NCCL where they can see each other.
  void copy_from_leader(const std::vector<at::Tensor>& tensors) const;
  void all_reduce_sum(const std::vector<at::Tensor>& tensors) const;

  // Ends the group. Each rank then goes on alone.
  void part();

 private:
  struct Links;

  int64_t index_ = 0, count_ = 1;
  std::shared_ptr<Links> links_;
};

}  // namespace dnamamba::pipelines
