#include "models/ops/layout.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>

#include <algorithm>
#include <set>

#include "models/ops/gpu.hpp"

namespace dnamamba::models {
namespace {

kernels::SplitRule rule_for(std::span<const kernels::Sequence> sequences, at::Device device, kernels::ScanLoad load) {
  if (!device.is_cuda()) return {};
  int64_t rows = 0;
  for (const kernels::Sequence& sequence : sequences) rows += sequence.length;
  return kernels::gpu_split_rule(rows, load, find_gpus().gpus.at(device.index()).multiprocessors);
}

}  // namespace

at::Tensor staging_tensor(at::IntArrayRef shape, at::ScalarType type, at::Device device) {
  return at::empty(shape, at::TensorOptions(type).pinned_memory(device.is_cuda()));
}

at::Tensor indices_on(at::Device device, std::span<const int64_t> indices) {
  const at::Tensor staged = staging_tensor({std::ssize(indices)}, at::kLong, device);
  std::copy(indices.begin(), indices.end(), staged.data_ptr<int64_t>());
  return staged.to(device, at::kLong, /*non_blocking=*/true);
}

Layout::Layout(std::span<const kernels::Sequence> sequences, at::Device device, kernels::ScanLoad load)
    : Layout(sequences, device, rule_for(sequences, device, load)) {}

Layout::Layout(std::span<const kernels::Sequence> sequences, at::Device device, kernels::SplitRule rule)
    : rule_(rule), sequences_(std::make_shared<std::vector<kernels::Sequence>>(sequences.begin(), sequences.end())) {
  const kernels::PackingPlan plan(sequences, rule);
  table_ = indices_on(device, plan.table());
  packing_ = plan.view(table_.data_ptr<int64_t>());

  std::set<int64_t> used;
  for (const kernels::Sequence& sequence : sequences) {
    slots_in_ = std::max(slots_in_, sequence.state_in + 1);
    slots_out_ = std::max(slots_out_, sequence.state_out + 1);
    if (sequence.state_in != kernels::kNoState && !used.insert(sequence.state_in).second) uses_each_slot_once_ = false;
  }
  if (std::ssize(used) != slots_in_) uses_each_slot_once_ = false;

  std::vector<int64_t> first_rows, slots_in, last_rows(slots_out_);
  int64_t row = 0;
  for (const kernels::Sequence& sequence : sequences) {
    if (sequence.state_in != kernels::kNoState) {
      first_rows.push_back(row);
      slots_in.push_back(sequence.state_in);
    }
    row += sequence.length;
    if (sequence.state_out != kernels::kNoState) last_rows[sequence.state_out] = row - 1;
  }
  const auto on_device = [&](const std::vector<int64_t>& all) {
    return all.empty() ? at::Tensor() : indices_on(device, all);
  };
  ends_ = {on_device(first_rows), on_device(slots_in), on_device(last_rows)};
}

Layout Layout::with_own_slots() const {
  std::vector<kernels::Sequence> renumbered = *sequences_;
  int64_t next = 0;
  bool changed = false;
  for (kernels::Sequence& sequence : renumbered) {
    if (sequence.state_in == kernels::kNoState) continue;
    changed = changed || sequence.state_in != next;
    sequence.state_in = next++;
  }
  return changed ? Layout(renumbered, table_.device(), rule_) : *this;
}

kernels::WorkSchedule Layout::schedule(const kernels::ScheduleRule& rule) const {
  if (schedule_->rule == rule) return schedule_->view;
  const kernels::SchedulePlan plan(*sequences_, rule);
  const auto ranges = std::as_bytes(std::span(plan.ranges)), items = std::as_bytes(std::span(plan.items));
  const at::Tensor staged = staging_tensor({std::ssize(ranges) + std::ssize(items)}, at::kByte, table_.device());
  std::ranges::copy(items, std::ranges::copy(ranges, static_cast<std::byte*>(staged.data_ptr())).out);
  const at::Tensor table = staged.to(table_.device(), at::kByte, /*non_blocking=*/true);
  const auto* first = static_cast<const kernels::WorkRange*>(table.data_ptr());
  *schedule_ = {rule,
                table,
                {static_cast<int>(plan.ranges.size()), plan.has_cuts(), first,
                 reinterpret_cast<const kernels::WorkItem*>(first + plan.ranges.size())}};
  return schedule_->view;
}

std::vector<int64_t> Layout::first_rows() const {
  std::vector<int64_t> rows{0};
  for (const kernels::Sequence& sequence : *sequences_) rows.push_back(rows.back() + sequence.length);
  return rows;
}

at::Tensor Layout::first_rows_on_device() const {
  return table_.narrow(0, packing_.first_row - table_.data_ptr<int64_t>(), packing_.sequences + 1);
}

at::Tensor Layout::lengths() const { return first_rows_on_device().diff(); }

at::Tensor Layout::mirror_order() const {
  const at::Tensor edges = first_rows_on_device(), first_plus_last = edges.slice(0, 0, -1) + edges.slice(0, 1) - 1;
  const int64_t rows = first_rows().back();
  return first_plus_last.repeat_interleave(lengths(), 0, rows).sub_(at::arange(rows, edges.options()));
}

}  // namespace dnamamba::models
