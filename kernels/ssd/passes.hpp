// The order in which the tasks run.
#pragma once

#include <stdexcept>

#include "kernels/ssd/segment_tasks.hpp"
#include "kernels/ssd/shared_keys.hpp"

namespace dnamamba::kernels::DNAMAMBA_BACK_END {

// Does what Recompute and Backward do, with one copy of q's and k's gradients for every 64 channels. Only a GPU has it.
void chunked_backward(const SsdBackward& op, float* d_aggregates, const Launch& launch);

template <class S>
int gradient_copies(const SsdSizes& sizes) {
  return S::kChunkedBackward ? sizes.channels() / kChunkRows : sizes.heads;
}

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
void sum_shared_gradients(const SsdBackward& op, const SsdRows& by_head, const Launch& launch) {
  const SsdInputs& in = op.in;
  const auto sum = [&](const Rows& from, const Rows& to, int width) {
    const SumHeads<typename S::T> task{from, to, in.packing.rows, gradient_copies<S>(in.sizes), width / kTile};
    run_tasks(task, task.tasks(), 0, launch);
  };
  if constexpr (S::kRule == Rule::mamba2) {
    sum(by_head.q, op.d_rows.q, in.sizes.states);
    sum(by_head.k, op.d_rows.k, in.sizes.states);
  } else if constexpr (S::kRule == Rule::mamba3) {
    sum(by_head.turns, op.d_rows.turns, in.sizes.angles);
    constexpr int64_t kMostRuns = 792, kLeastRunRows = 128;  // two tasks a run fill an H100 once
    const int64_t runs = std::min(kMostRuns, ceil_div(in.packing.rows, kLeastRunRows));
    const int64_t size = int64_t{2} * (1 + in.sizes.heads) * in.sizes.key_width();
    float* parts = launch.scratch(runs * size);
    run_tasks(KeysBackward<S>{in, S::of(in), by_head, op.d_rows, parts, runs}, 2 * runs,
              in.sizes.heads * in.sizes.states / kTile, launch);
    sum_rows(parts, runs, size, op.d_parameters.keys, launch);
  }
}

template <class S>
void run_pass(const SsdBackward& op, const Launch& launch) {
  const SsdInputs& in = op.in;
  const SsdSizes& sizes = in.sizes;
  const S shape = S::of(in);
  const int64_t segments = in.packing.segments, tasks = segments * sizes.heads;
  float* entries = nullptr;
  if constexpr (!S::kChunkedBackward) {
    entries =
        launch.scratch(in.packing.sub_chunks * sizes.rank * sizes.heads * shape.state_fragments() * S::Op::kFloats);
    run_tasks(Recompute<S>{in, shape, entries}, tasks, shape.state_fragments(), launch);
  }
  float* d_aggregates = nullptr;
  if (segments > in.packing.sequences) {
    d_aggregates = launch.scratch(sizes.aggregate_floats(in.packing));
    run_tasks(StatePassBackward<S>{in, shape, op.d_y, entries, d_aggregates}, tasks, shape.state_fragments(), launch);
    find_entries<S>(in, true, d_aggregates, op.d_state_out, launch);
  }

  SsdBackward in_parts = op;
  if constexpr (S::kRule != Rule::delta) {
    const auto for_each_head = [&](int64_t width) {
      const int64_t stride = gradient_copies<S>(sizes) * width;
      return Rows{launch.scratch(in.packing.rows * stride * sizeof(typename S::T) / sizeof(float)), stride};
    };
    in_parts.d_rows.q = for_each_head(sizes.key_width());
    in_parts.d_rows.k = for_each_head(sizes.key_width());
    in_parts.d_rows.turns = for_each_head(sizes.angles);
  }
  const int64_t per_head = int64_t{kPerHeadRows} * sizes.heads;
  const int64_t mimo = shape.has_mimo_weights ? int64_t{kMimoWeights} * sizes.rank * sizes.channels() : 0;
  in_parts.d_parameters = {launch.scratch(segments * per_head), nullptr, launch.scratch(segments * mimo)};
  if constexpr (S::kChunkedBackward) {
    chunked_backward(in_parts, d_aggregates, launch);
  } else {
    run_tasks(Backward<S>{in_parts, shape, entries, d_aggregates}, tasks,
              shape.state_fragments() + Core<S>::backward_fragments(shape), launch);
  }
  sum_rows(in_parts.d_parameters.per_head, segments, per_head, op.d_parameters.per_head, launch);
  if (mimo > 0) sum_rows(in_parts.d_parameters.mimo, segments, mimo, op.d_parameters.mimo, launch);
  sum_shared_gradients<S>(op, in_parts.d_rows, launch);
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
