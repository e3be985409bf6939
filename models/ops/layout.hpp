#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kernels/work_schedule.hpp"
#include "models/arrays/arena.hpp"

namespace dnamamba::models {

// Where a packed batch's sequences lie and which carry state, on the batch's device. Cheap to copy. The arena must
// outlive it.
class Layout {
 public:
  Layout(std::span<const kernels::Sequence> sequences, Arena& arena, kernels::SplitRule rule);
  // Splits long sequences as the device needs for such a model.
  Layout(std::span<const kernels::Sequence> sequences, Arena& arena, kernels::ScanLoad load);

  [[nodiscard]] Arena& arena() const { return *arena_; }
  [[nodiscard]] const kernels::Packing& packing() const { return packing_; }
  [[nodiscard]] std::span<const kernels::Sequence> sequences() const { return *sequences_; }
  // [sequences + 1]
  [[nodiscard]] std::span<const int64_t> first_rows() const;
  [[nodiscard]] Array first_rows_on_device() const;

  // How many slots of state come in and go out.
  [[nodiscard]] int64_t slots_in() const { return slots_in_; }
  [[nodiscard]] int64_t slots_out() const { return slots_out_; }
  // Whether each incoming slot starts exactly one sequence, as gradients need.
  [[nodiscard]] bool uses_each_slot_once() const { return uses_each_slot_once_; }

  struct Ends {
    Array first_rows, slots_in;  // of each sequence that resumes
    Array last_rows;             // for each outgoing slot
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
    Array table;
    kernels::WorkSchedule view;
  };

  Arena* arena_;
  // One for each direction.
  std::shared_ptr<std::array<PlannedSchedule, 2>> schedules_ = std::make_shared<std::array<PlannedSchedule, 2>>();
  kernels::SplitRule rule_;
  Ends ends_;
  std::shared_ptr<const std::vector<kernels::Sequence>> sequences_;
  std::shared_ptr<const kernels::PackingPlan> plan_;
  Array table_;
  kernels::Packing packing_;
  int64_t slots_in_ = 0, slots_out_ = 0;
  bool uses_each_slot_once_ = true;
};

}  // namespace dnamamba::models
