// The output projection of kernels/projection.hpp, which adds to the residual, and its backward pass to y.
#include "kernels/projections/warp_rows.cuh"

namespace dnamamba::kernels::cuda {
namespace {

template <int Together>
DNAMAMBA_INLINE void add_to_residual(WeightRing& ring, const FusedOutProjection& op) {
  constexpr int kFragments = Together * kStepFragments;
  const OutInputs& in = op.in;
  const int first_step = static_cast<int>(blockIdx.y) * Together;
  RowDots squares;
  multiply_deep_rows<Together>(
      ring, in.y, in.rows, in.channels,
      [&](const StepOperands& y) {
        if (in.scale != nullptr)
          Count<kStepFragments>{}.each([&](int k) { squares.add(y[k].values(), y[k].values()); });
      },
      [&](const WarpRows& own) {
        Count<Together>{}.each([&](int i) { own.prefetch_step(op.residual, in.width, first_step + i); });
      },
      [&](const WarpRows& own, const MmaFragment(&sums)[kFragments]) {
        PerRow scale = PerRow{} + 1.F;
        if (in.scale != nullptr) {
          scale = inverse_root(squares.sums() * fast_inverse(static_cast<float>(in.channels)) + op.epsilon);
          squares = {};
          if (first_step == 0) store_column(own.in(in.scale, 1), scale);
        }
        const Bounded residual(own.in(op.residual, in.width, first_step * kStep));
        Count<kFragments>{}.each([&](int i) { residual.add(i, sums[i] * scale); });
      });
}

// With d_product = scale·d_residual and g = d_product·weight:  d_y = g − y·scale²·mean(g·y)
// A row of g outgrows the registers, so with a norm it is computed twice. Without one, d_y = g.
DNAMAMBA_INLINE void take_back(WeightRing& ring, const FusedOutBackward& op) {
  const OutInputs& in = op.in;
  const auto* all_y = static_cast<const bf16*>(in.y);
  const bool has_norm = in.scale != nullptr;
  const int rounds = rounds_for(in.rows), steps = steps_in(in.channels);
  const Turns turns(ring, steps_in(in.width));
  DNAMAMBA_ROLLED
  for (int round = 0; round < rounds; ++round) {
    const WarpRows own = WarpRows::of_round(round, in.rows), next = WarpRows::of_round(round + 1, in.rows);
    if (has_norm) own.prefetch_step(all_y, in.channels, 0);
    const PerRow scale = has_norm ? load_column(own.in(in.scale, 1)) : PerRow{} + 1.F;
    const HeldRows held(own.in(op.d_residual, in.width), [&](const HeldRows::Step&) { return scale; });
    held.store(own.in(static_cast<bf16*>(op.d_product), in.width), PerRow{} + 1.F);

    RowDots dots;
    PerRow along{};
    DNAMAMBA_ROLLED
    for (int visit = has_norm ? -steps : 0; visit < steps; ++visit) {
      const int step = visit < 0 ? visit + steps : visit;
      if (visit < -1) own.prefetch_step(all_y, in.channels, step + 1);
      if (visit + 1 == steps) next.prefetch_step(op.d_residual, in.width, 0);
      StepSums g = {};
      held.multiply_by_next(ring, turns, g);
      if (has_norm) {
        Fetched<bf16> y[kStepFragments];
        Wide<const bf16>(own.in(all_y, in.channels, step * kStep)).fetch_step(y);
        if (visit < 0) {
          Count<kStepFragments>{}.each([&](int i) { dots.add(g[i], y[i].values()); });
          if (visit == -1) along = dots.sums() * scale * scale * -fast_inverse(static_cast<float>(in.channels));
          continue;
        }
        Count<kStepFragments>{}.each([&](int i) { g[i] = multiply_add(y[i].values(), along, g[i]); });
      }
      Wide<bf16>(own.in(static_cast<bf16*>(op.d_y), in.channels, step * kStep)).store_step(g);
    }
  }
  turns.end();
}

template <int Together>
__global__ void __launch_bounds__(kRingThreads, 1)
    project_out(TiledWeight weight, const __grid_constant__ FusedOutProjection op) {
  WeightRing::run(weight, rounds_for(op.in.rows), [&](WeightRing& ring) { add_to_residual<Together>(ring, op); });
}

__global__ void __launch_bounds__(kRingThreads, 1)
    project_out_backward(TiledWeight weight, const __grid_constant__ FusedOutBackward op) {
  WeightRing::run(weight, rounds_for(op.in.rows) * (op.in.scale != nullptr ? 2 : 1),
                  [&](WeightRing& ring) { take_back(ring, op); });
}

}  // namespace

void run(const FusedOutProjection& op, const Launch& launch) {
  const OutInputs& in = op.in;
  const int together = steps_in(in.width) % 2 == 0 ? 2 : 1;
  start_with_ring(
      together == 1 ? project_out<1> : project_out<2>,
      tiled(in.weight, {in.width, in.channels, kNarrowRun}, {in.channels, 1, kWideRun}, together, true, launch),
      ring_tasks(in.rows), 0, launch, op);
}

void run(const FusedOutBackward& op, const Launch& launch) {
  const OutInputs& in = op.in;
  start_with_ring(project_out_backward,
                  tiled(in.weight, {in.channels, 1, kWideRun}, {in.width, in.channels, kNarrowRun}, 1, false, launch),
                  ring_tasks(in.rows), 0, launch, op);
}

}  // namespace dnamamba::kernels::cuda
