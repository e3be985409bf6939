// Launches the SSD's forward and backward passes, as tasks of segment_tasks.hpp and shared_keys.hpp.
#pragma once

#include <stdexcept>

#include "kernels/ssd/segment_tasks.hpp"
#include "kernels/ssd/shared_keys.hpp"

namespace dnamamba::kernels::DNAMAMBA_BACK_END {

template <class S>
void find_entries(const SsdInputs& in, bool gradient, float* aggregates, const float* slots, const Launch& launch) {
  const S shape = S::of(in);
  run_tasks(ScanAggregates<S>{in, shape, gradient, aggregates, slots},
            in.packing.sequences * in.sizes.heads * shape.values.value, 0, launch);
}

template <class S>
void run_pass(const SsdForward& op, const Launch& launch) {
  const SsdInputs& in = op.in;
  const S shape = S::of(in);
  const int64_t tasks = in.packing.segments * in.sizes.heads;
  if (in.packing.segments > in.packing.sequences) {
    run_tasks(StatePassForward<S>{in, shape}, tasks, in.sizes.aggregate_size() / kFragmentFloats, launch);
    find_entries<S>(in, false, in.aggregates, in.state_in, launch);
  }
  run_tasks(Forward<S>{op, shape}, tasks, shape.state_fragments() + Core<S>::kForwardRows * shape.values.value, launch);
}

template <class S>
void run_pass(const SsdBackward& op, const Launch& launch) {
  const SsdInputs& in = op.in;
  const SsdSizes& sizes = in.sizes;
  const S shape = S::of(in);
  const int64_t tasks = in.packing.segments * sizes.heads;
  float* entries =
      launch.scratch(in.packing.sub_chunks * sizes.rank * sizes.heads * shape.state_fragments() * S::Op::kFloats);
  run_tasks(Recompute<S>{in, shape, entries}, tasks, shape.state_fragments(), launch);
  float* d_aggregates = nullptr;
  if (in.packing.segments > in.packing.sequences) {
    d_aggregates = launch.scratch(sizes.aggregate_floats(in.packing));
    run_tasks(StatePassBackward<S>{in, shape, op.d_y, entries, d_aggregates}, tasks, shape.state_fragments(), launch);
    find_entries<S>(in, true, d_aggregates, op.d_state_out, launch);
  }
  run_in_parts<S>(op, sizes.heads, launch, [&](const SsdBackward& in_parts) {
    run_tasks(Backward<S>{in_parts, shape, entries, d_aggregates}, tasks,
              shape.state_fragments() + Core<S>::backward_fragments(shape), launch);
  });
}

// Runs the first shape that suits the operation.
template <class... Shapes, class Operation>
void run_as_one_of(const Operation& op, const Launch& launch) {
  check_row_count(op.in.packing.rows);
  const bool ran =
      ((Shapes::kRule == op.in.sizes.rule && Shapes::suits(op.in) && (run_pass<Shapes>(op, launch), true)) || ...);
  if (!ran) throw std::logic_error("no kernel suits these heads");
}

}  // namespace dnamamba::kernels::DNAMAMBA_BACK_END
