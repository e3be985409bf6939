#include "kernels/cpu/ssd_forward.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/ssd_forward.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/ssd_sub_chunk-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dnamamba::kernels::cpu::HWY_NAMESPACE {
namespace {

void scan_heads(HeadStates& states, const SsdInputs& in, const SubChunk& sub_chunk, const Rows& y, bool wanted) {
  HeadSubChunk shared(in, sub_chunk);
  GroupRow* state = states.values.data();
  for (int head = states.first_head; head < states.end_head; ++head) {
    shared.set_head(head);
    if (!states.rows_are_cached) shared.prefetch({in.rows.v, in.rows.z, y}, 1);
    for (int64_t group = 0; group < ChannelGroup::count_for(in.sizes.head_size); ++group, state += in.sizes.states)
      shared.scan_group(group, y, state, states.is_zero, wanted);
  }
}

}  // namespace
}  // namespace dnamamba::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dnamamba::kernels::cpu {
namespace {

// Calls body(a value of the states, the same in the slot).
template <class States, class Float, class Body>
void with_slot(States& states, Float* slot, const Body& body) {
  if (slot == nullptr) return;
  const int64_t size = states.sizes.states, channels = states.sizes.head_size;
  const int64_t groups = ChannelGroup::count_for(states.sizes.head_size);
  for (int64_t head = states.first_head; head < states.end_head; ++head) {
    for (int64_t p = 0; p < channels; ++p) {
      auto* rows = &states.values[((head - states.first_head) * groups + p / kGroupChannels) * size];
      for (int64_t n = 0; n < size; ++n)
        body(rows[n].values[p % kGroupChannels], slot[(head * channels + p) * size + n]);
    }
  }
}

}  // namespace

HWY_EXPORT(scan_heads);

HeadStates::HeadStates(const SsdSizes& its_sizes, int first, int end, const float* slot)
    : sizes(its_sizes),
      first_head(first),
      end_head(end),
      is_zero(slot == nullptr),
      values((end - first) * ChannelGroup::count_for(sizes.head_size) * sizes.states) {
  with_slot(*this, slot, [](float& own, float kept) { own = kept; });
}

void HeadStates::scan(const SsdInputs& in, const SubChunk& sub_chunk, const Rows& y, bool wanted) {
  HWY_DYNAMIC_DISPATCH(scan_heads)(*this, in, sub_chunk, y, wanted);
  is_zero = is_zero && !wanted;
}

void HeadStates::store(float* slot) const {
  with_slot(*this, slot, [](float own, float& kept) { kept = own; });
}

// Heads share work within a task, so they are divided only for threads that would be idle. No sum changes with that.
void run_ssd_forward(const SsdForward& op) {
  const SsdInputs& in = op.in;
  const Packing& packing = in.packing;
  const int64_t wanted_parts = ceil_div(tbb::this_task_arena::max_concurrency(), packing.sequences);
  const int64_t each = ceil_div(in.sizes.heads, wanted_parts), parts = ceil_div(in.sizes.heads, each);
  tbb::parallel_for(int64_t{0}, packing.sequences * parts, [&](int64_t task) {
    const int64_t sequence = task / parts, end = packing.first_sub_chunk[sequence + 1];
    const auto first_head = static_cast<int>(task % parts * each);
    HeadStates states(in.sizes, first_head, std::min(in.sizes.heads, first_head + static_cast<int>(each)),
                      packing.slot_in(in.state_in, sequence, in.sizes.state_size()));
    float* slot = packing.slot_out(op.state_out, sequence, in.sizes.state_size());
    for (int64_t index = packing.first_sub_chunk[sequence]; index < end; ++index)
      states.scan(in, packing.sub_chunk(index), op.y, slot != nullptr || index + 1 < end);
    states.store(slot);
  });
}

}  // namespace dnamamba::kernels::cpu
#endif
