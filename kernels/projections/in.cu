// The input projection of kernels/projection.hpp, and its backward pass to the residual.
#include <cuda_fp16.h>

#include "kernels/device/conv_window.cuh"
#include "kernels/projections/warp_rows.cuh"
#include "kernels/rms_norm.hpp"

namespace dnamamba::kernels::cuda {

constexpr int kLaneChannels = kStep / kWarp;

// x reaches the convolution in fp16, which rounds an eighth as much as bf16. The norm keeps |x| within √D times the
// length of the weight's row, so it overflows only for huge weights.
template <>
struct alignas(2 * kLaneChannels) Pack<__half, kLaneChannels> {
  __half2 pairs[kLaneChannels / 2];

  __device__ float operator[](int i) const {
    return i % 2 == 0 ? __low2float(pairs[i / 2]) : __high2float(pairs[i / 2]);
  }
  __device__ void set(int i, float value) { (i % 2 == 0 ? pairs[i / 2].x : pairs[i / 2].y) = __float2half(value); }
};

namespace {

using Channels = Pack<__half, kLaneChannels>;

// A warpgroup's 64 × 128 of the GEMM's result, on its way to lanes that each take a few channels of a whole sub-chunk.
struct alignas(16) Exchange {
  Channels at[kChunkRows][kWarp + kCore];  // padded against bank conflicts

  DNAMAMBA_INLINE void put(int first_row, const StepSums& sums) {
    Count<kStepFragments>{}.each([&](int i) {
      const int pair = i / kOwnRows, r = i % kOwnRows;
      uint32_t words[4];
      Count<4>{}.each([&](int j) {
        const float* two = sums[2 * pair + j / 2].at[r] + j % 2 * 2;
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(words[j]) : "f"(two[1]), "f"(two[0]));
      });
      *reinterpret_cast<uint4*>(&at[first_row + r * kCore + lane_row()][pair * kCore + 2 * lane_column()]) = {
          words[0], words[1], words[2], words[3]};
    });
  }
};

// Each group of warps goes along a run of chunks. Where a run begins within a sequence, its first sub-chunk needs the x
// of the run before. So both leave their part of that window, and it is convolved afterwards.
struct Runs {
  int chunks;         // of each
  Channels* windows;  // [runs + 1, 19, E / 4]

  [[nodiscard]] DNAMAMBA_INLINE int64_t first_sub_chunk(int run) const { return int64_t{run} * chunks * kSubChunks; }
  [[nodiscard]] DNAMAMBA_INLINE Channels& window(const ConvInputs& conv, int run, int t, int column) const {
    return windows[((run * kConvReach + t) * conv.channels + column) / kLaneChannels];
  }
};

// A group keeps the convolution's state from one chunk to the next.
class InProjector {
  static constexpr int kRoundsAtOnce = 8;

  // The convolution's states follow this in shared memory.
  struct Storage {
    Exchange exchanges[kGroups];
    int4 sub_chunks[kGroups][kGroupWarps][2 * kRoundsAtOnce];
  };

 public:
  DNAMAMBA_INLINE InProjector(WeightRing& ring, const FusedInProjection& op, const Runs& runs)
      : op_(op),
        conv_(op.conv.in),
        ring_(ring),
        group_(warp_index() / kGroupWarps),
        warp_(warp_index() % kGroupWarps),
        runs_(runs) {}

  static constexpr int64_t own_bytes(int64_t channels) {
    return int64_t{sizeof(Storage)} + kGroups * kConvStateRows * channels * int64_t{sizeof(bf16)};
  }

  DNAMAMBA_INLINE void run() {
    const int steps = steps_in(conv_.channels + op_.rest_columns), k_steps = steps_in(op_.width);
    const Turns turns(ring_, k_steps);
    DNAMAMBA_ROLLED
    for (int round = 0; round < runs_.chunks; ++round) {
      if (round % kRoundsAtOnce == 0) look_up_from(round);
      const SubChunk own = sub_chunk_of(round);
      const WarpRows rows = rows_of(own);
      // A row of up to 128 values is normed before it is rounded. A wider one is scaled after the GEMM.
      RowDots squares;
      PerRow scale;
      const HeldRows held(rows.in(op_.residual, op_.width), [&](const HeldRows::Step& all) {
        for (const Fetched<float>& x : all) squares.add(x.values(), x.values());
        scale = inverse_root(squares.sums() * fast_inverse(static_cast<float>(op_.width)) + float{kNormEpsilon});
        return where(int{k_steps == 1}, scale, 1.F);
      });
      const PerRow late_scale = where(int{k_steps == 1}, 1.F, scale);
      if (op_.normed != nullptr) {
        store_column(rows.in(op_.scale, 1), scale);
        held.store(rows.in(static_cast<bf16*>(op_.normed), op_.width), late_scale);
      }

      DNAMAMBA_ROLLED
      for (int step = 0; step < steps; ++step) {
        if (step + 1 == steps) rows_of(sub_chunk_of(round + 1)).prefetch_step(op_.residual, op_.width, 0);
        StepSums sums = {};
        held.multiply_by_next(ring_, turns, sums);
        for (MmaFragment& sum : sums) sum = sum * late_scale;
        if (const int column = step * kStep - conv_.channels; column >= 0) {
          Wide<bf16>(rows.in(static_cast<bf16*>(op_.rest.data), op_.rest_columns, column)).store_step(sums);
          continue;
        }
        synchronise_group();
        exchange().put(warp_ * kSubChunkRows, sums);
        deliver(own, round == 0 && warp_ == 0, step * kStep + lane() * kLaneChannels);
      }
    }
    turns.end();
    for (int column = lane() * kLaneChannels; warp_ == 0 && column < conv_.channels; column += kStep)
      Count<kConvStateRows>{}.each(
          [&](int t) { runs_.window(conv_, own_run() + 1, t, column) = conv_state(column)[t]; });
  }

 private:
  [[nodiscard]] DNAMAMBA_INLINE int own_run() const { return static_cast<int>(blockIdx.x) * kGroups + group_; }

  [[nodiscard]] DNAMAMBA_INLINE int4& looked_up(int round) const {
    return storage().sub_chunks[group_][warp_][round & (2 * kRoundsAtOnce - 1)];
  }

  // A look-up waits on memory twice, so several lanes make one each.
  DNAMAMBA_INLINE void look_up_from(int first_round) const {
    const int round = first_round + lane();
    const int64_t index = runs_.first_sub_chunk(own_run()) + round * kSubChunks + warp_;
    const bool exists = index < conv_.packing.sub_chunks && round < runs_.chunks;
    const SubChunk own = exists ? conv_.packing.sub_chunk(index) : SubChunk{};
    __syncwarp();
    if (lane() < 2 * kRoundsAtOnce)
      looked_up(round) = {static_cast<int>(own.sequence), static_cast<int>(own.row), static_cast<int>(own.position),
                          static_cast<int>(own.rest)};
    __syncwarp();
  }

  [[nodiscard]] DNAMAMBA_INLINE SubChunk sub_chunk_of(int round) const {
    const int4 own = looked_up(round);
    return {own.x, own.y, own.z, own.w};
  }

  static DNAMAMBA_INLINE WarpRows rows_of(const SubChunk& sub_chunk) {
    return {static_cast<int>(sub_chunk.row), sub_chunk.rows()};
  }

  [[nodiscard]] DNAMAMBA_INLINE Storage& storage() const { return *static_cast<Storage*>(ring_.end()); }
  [[nodiscard]] DNAMAMBA_INLINE Exchange& exchange() const { return storage().exchanges[group_]; }

  [[nodiscard]] DNAMAMBA_INLINE Channels* conv_state(int column) const {
    return reinterpret_cast<Channels*>(&storage() + 1) +
           (group_ * conv_.channels + column) / kLaneChannels * kConvStateRows;
  }

  DNAMAMBA_INLINE void synchronise_group() const {
    asm volatile("bar.sync %0, %1;" ::"r"(1 + group_), "n"(kGroupWarps * kWarp) : "memory");
  }

  DNAMAMBA_INLINE void deliver(const SubChunk& sub_chunk, bool begins_run, int column) const {
    const int rows = sub_chunk.rows();
    const bool is_convolved = column < conv_.channels;
    Filter<kLaneChannels> filter;
    if (is_convolved) filter = {conv_, column};
    synchronise_group();
    Channels x[kConvReach];
    Count<kSubChunkRows>{}.each(
        [&](int t) { x[kConvStateRows + t] = exchange().at[warp_ * kSubChunkRows + t][lane()]; });
    const Rows& plain = is_convolved ? conv_.x : op_.rest;
    if (plain.data != nullptr && column < conv_.channels + op_.rest_columns) {
      const Strided<bf16> to(plain, sub_chunk.row, is_convolved ? column : column - conv_.channels);
      Count<kSubChunkRows>{}.each([&](int t) {
        const Channels& own = x[kConvStateRows + t];
        if (t < rows) store_pack(to + t, packed<bf16>({own[0], own[1], own[2], own[3]}));
      });
    }
    if (!is_convolved) return;

    Count<kConvStateRows>{}.each([&](int t) {
      x[t] = exchange().at[(warp_ > 0 ? warp_ : kGroupWarps) * kSubChunkRows - kConvStateRows + t][lane()];
      if (warp_ > 0) return;
      const Channels last = x[t];
      x[t] = conv_state(column)[t];
      conv_state(column)[t] = last;
    });
    if (rows == 0) return;
    if (sub_chunk.position == 0) {
      begin_window(conv_, sub_chunk, column, x);
    } else if (begins_run) {
      return Count<kSubChunkRows>{}.each(
          [&](int t) { runs_.window(conv_, own_run(), kConvStateRows + t, column) = x[kConvStateRows + t]; });
    }
    convolve_window<bf16>(op_.conv, sub_chunk, column, filter, x);
  }

  const FusedInProjection& op_;
  const ConvInputs& conv_;
  WeightRing& ring_;
  int group_, warp_;
  const Runs& runs_;
};

__global__ void __launch_bounds__(kRingThreads, 1)
    project_in(TiledWeight weight, const __grid_constant__ FusedInProjection op, const __grid_constant__ Runs runs) {
  WeightRing::run(weight, runs.chunks, [&](WeightRing& ring) { InProjector(ring, op, runs).run(); });
}

__global__ void convolve_between_runs(const __grid_constant__ ConvForward op, Runs runs) {
  const int run = static_cast<int>(blockIdx.x), column = static_cast<int>(blockIdx.y) * kStep + lane() * kLaneChannels;
  if (column >= op.in.channels || runs.first_sub_chunk(run) >= op.in.packing.sub_chunks) return;
  const SubChunk own = op.in.packing.sub_chunk(runs.first_sub_chunk(run));
  if (own.position == 0) return;
  Channels x[kConvReach];
  Count<kConvReach>{}.each([&](int t) { x[t] = runs.window(op.in, run, t, column); });
  convolve_window<bf16>(op, own, column, Filter<kLaneChannels>(op.in, column), x);
}

// With g = d_projected·weight:  d_residual = d_bypass + scale·(g − normed·mean(g·normed))
template <int Together>
DNAMAMBA_INLINE void take_back(WeightRing& ring, const FusedInBackward& op) {
  constexpr int kFragments = Together * kStepFragments;
  const auto* normed = static_cast<const bf16*>(op.normed);
  PerRow scale;
  multiply_deep_rows<Together>(
      ring, op.d_projected, op.rows, op.projected, [](const StepOperands&) {},
      [&](const WarpRows& own) {
        scale = load_column(own.in(op.scale, 1));
        Count<Together>{}.each([&](int step) {
          own.prefetch_step(normed, op.width, step);
          own.prefetch_step(op.d_bypass, op.width, step);
        });
      },
      [&](const WarpRows& own, const MmaFragment(&sums)[kFragments]) {
        const Bounded own_normed(own.in(normed, op.width));
        const Bounded d_bypass(own.in(op.d_bypass, op.width));
        const Bounded d_residual(own.in(op.d_residual, op.width));
        RowDots dots;
        read_in_batches<kFragments>([&](int i) { return own_normed.fetch(i); },
                                    [&](int i, const Fetched<bf16>& x) { dots.add(sums[i], x.values()); });
        const PerRow along = dots.sums() * -fast_inverse(static_cast<float>(op.width));
        struct Both {
          Fetched<bf16> normed;
          Fetched<float> bypass;
        };
        read_in_batches<kFragments>([&](int i) { return Both{own_normed.fetch(i), d_bypass.fetch(i)}; },
                                    [&](int i, const Both& x) {
                                      d_residual.store(i, multiply_add(multiply_add(x.normed.values(), along, sums[i]),
                                                                       scale, x.bypass.values()));
                                    });
      });
}

template <int Together>
__global__ void __launch_bounds__(kRingThreads, 1)
    project_in_backward(TiledWeight weight, const __grid_constant__ FusedInBackward op) {
  WeightRing::run(weight, rounds_for(op.rows), [&](WeightRing& ring) { take_back<Together>(ring, op); });
}

}  // namespace

void run(const FusedInProjection& op, const Launch& launch) {
  static_assert(
      InProjector::own_bytes(kMostFusedConvChannels) + sizeof(RingControl) + 2 * sizeof(RingSlot) <= 99 * 1024,
      "a ring needs two slots, on the smallest card too");
  const ConvInputs& conv = op.conv.in;
  check_row_count(conv.packing.rows);
  const int64_t pairs = ceil_div(conv.packing.sub_chunks, kRingWarps);
  const int64_t chunks = ceil_div(pairs, device_attribute(cudaDevAttrMultiProcessorCount));
  const int64_t blocks = ceil_div(pairs, chunks);
  const Runs runs{static_cast<int>(chunks),
                  reinterpret_cast<Channels*>(launch.scratch((kGroups * blocks + 1) * kConvReach * conv.channels / 2))};
  start_with_ring(project_in,
                  tiled(op.weight, {conv.channels + op.rest_columns, op.width, kWideRun}, {op.width, 1, kNarrowRun}, 1,
                        false, launch),
                  blocks, InProjector::own_bytes(conv.channels), launch, op, runs);
  if (conv.channels > 0)
    start(convolve_between_runs, dim3(kGroups * blocks, steps_in(conv.channels)), kWarp, 0, launch, op.conv, runs);
}

void run(const FusedInBackward& op, const Launch& launch) {
  static_assert(kMostSummedWidth == 2 * kStep);
  const int together = steps_in(op.width);
  start_with_ring(
      together == 1 ? project_in_backward<1> : project_in_backward<2>,
      tiled(op.weight, {op.width, 1, kNarrowRun}, {op.projected, op.width, kWideRun}, together, true, launch),
      ring_tasks(op.rows), 0, launch, op);
}

}  // namespace dnamamba::kernels::cuda
