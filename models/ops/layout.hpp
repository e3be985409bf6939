#pragma once

#include <ATen/core/Tensor.h>

#include <memory>
#include <span>
#include <vector>

#include "kernels/work_schedule.hpp"

namespace dnamamba::models {

// Where a packed batch's sequences lie and which carry state, on the batch's device. Cheap to copy.
class Layout {
 public:
  Layout(std::span<const kernels::Sequence> sequences, at::Device device, kernels::SplitRule rule);
  // Splits long sequences as the device needs for such a model.
  Layout(std::span<const kernels::Sequence> sequences, at::Device device, kernels::ScanLoad load);

  [[nodiscard]] const kernels::Packing& packing() const { return packing_; }
  [[nodiscard]] std::span<const kernels::Sequence> sequences() const { return *sequences_; }
  // [sequences + 1], on the host.
  [[nodiscard]] std::vector<int64_t> first_rows() const;
  // How many slots of state come in and go out.
  [[nodiscard]] int64_t slots_in() const { return slots_in_; }
  [[nodiscard]] int64_t slots_out() const { return slots_out_; }
  // Whether each incoming slot starts exactly one sequence, as gradients need.
  [[nodiscard]] bool uses_each_slot_once() const { return uses_each_slot_once_; }

  // [sequences], on the device.
  [[nodiscard]] at::Tensor lengths() const;
  // [rows], on the device: the row that each becomes if its sequence is reversed.
  [[nodiscard]] at::Tensor mirror_order() const;

  struct Ends {
    at::Tensor first_rows, slots_in;  // of each sequence that resumes
    at::Tensor last_rows;             // for each outgoing slot
  };
  // On the device; undefined where there are no such sequences.
  [[nodiscard]] const Ends& ends() const { return ends_; }
  // The same batch, in which the i-th sequence that resumes starts from slot i.
  [[nodiscard]] Layout with_own_slots() const;

  // On the device. It is planned when first asked for, which copies of a layout must not do at the same time.
  [[nodiscard]] kernels::WorkSchedule schedule(const kernels::ScheduleRule& rule) const;

 private:
  struct PlannedSchedule {
    kernels::ScheduleRule rule;
    at::Tensor table;
    kernels::WorkSchedule view;
  };

  [[nodiscard]] at::Tensor first_rows_on_device() const;

  std::shared_ptr<PlannedSchedule> schedule_ = std::make_shared<PlannedSchedule>();
  kernels::SplitRule rule_;
  Ends ends_;
  std::shared_ptr<const std::vector<kernels::Sequence>> sequences_;
  at::Tensor table_;
  kernels::Packing packing_;
  int64_t slots_in_ = 0, slots_out_ = 0;
  bool uses_each_slot_once_ = true;
};

// Host memory from which a copy to the device does not block.
at::Tensor staging_tensor(at::IntArrayRef shape, at::ScalarType type, at::Device device);

at::Tensor indices_on(at::Device device, std::span<const int64_t> indices);

}  // namespace dnamamba::models
