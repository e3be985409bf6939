#include "models/ops/layout.hpp"

#include <algorithm>
#include <set>

#include "models/arrays/gpu.hpp"

namespace dnamamba::models {
namespace {

kernels::SplitRule rule_for(std::span<const kernels::Sequence> sequences, Device device, kernels::ScanLoad load) {
  if (!device.is_cuda()) return {};
  int64_t rows = 0;
  for (const kernels::Sequence& sequence : sequences) rows += sequence.length;
  return kernels::gpu_split_rule(rows, load, find_gpus().gpus.at(device.gpu).multiprocessors);
}

}  // namespace

Layout::Layout(std::span<const kernels::Sequence> sequences, Arena& arena, kernels::ScanLoad load)
    : Layout(sequences, arena, rule_for(sequences, arena.device(), load)) {}

Layout::Layout(std::span<const kernels::Sequence> sequences, Arena& arena, kernels::SplitRule rule)
    : arena_(&arena),
      rule_(rule),
      sequences_(std::make_shared<std::vector<kernels::Sequence>>(sequences.begin(), sequences.end())),
      plan_(std::make_shared<kernels::PackingPlan>(sequences, rule)),
      table_(arena.upload_indices(plan_->table())),
      packing_(plan_->view(table_.as<int64_t>())) {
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
    return all.empty() ? Array() : arena.upload_indices(all);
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
  return changed ? Layout(renumbered, *arena_, rule_) : *this;
}

kernels::WorkSchedule Layout::schedule(const kernels::ScheduleRule& rule) const {
  PlannedSchedule& planned = (*schedules_)[rule.reads_backwards ? 1 : 0];
  if (planned.rule == rule) return planned.view;
  const kernels::SchedulePlan plan(plan_->on_host(), rule);
  const auto ranges = std::as_bytes(std::span(plan.ranges)), items = std::as_bytes(std::span(plan.items));
  const Array staged = arena_->staging(Type::uint8, 1, std::ssize(ranges) + std::ssize(items));
  std::ranges::copy(items, std::ranges::copy(ranges, staged.as<std::byte>()).out);
  const Array table = arena_->upload(staged);
  const auto* first = table.as<const kernels::WorkRange>();
  planned = {rule,
             table,
             {static_cast<int>(plan.ranges.size()), plan.has_cuts(), first,
              reinterpret_cast<const kernels::WorkItem*>(first + plan.ranges.size()),
              std::ssize(plan.items) / kernels::kSubChunks, rule.reads_backwards ? -1 : 1}};
  return planned.view;
}

std::span<const int64_t> Layout::first_rows() const {
  return {plan_->on_host().first_row, static_cast<size_t>(packing_.sequences + 1)};
}

Array Layout::first_rows_on_device() const {
  return table_.row_range(packing_.first_row - table_.as<int64_t>(), packing_.sequences + 1);
}

}  // namespace dnamamba::models
