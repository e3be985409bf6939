#include "kernels/device/conv_window.cuh"
#include "kernels/projections/warp_rows.cuh"
#include "kernels/rms_norm.hpp"

namespace dnamamba::kernels::cuda {
namespace {

constexpr int kLaneChannels = kStep / kWarp;
using Channels = Pack<bf16, kLaneChannels>;

// A group's step of the product, on its way to lanes that each take a few channels of a whole sub-chunk.
struct alignas(16) Exchange {
  Channels at[kChunkRows][kWarp + kCore];  // padded against bank conflicts

  DNAMAMBA_INLINE void put(int first_row, const StepSums& sums) {
    Count<kStepFragments>{}.each([&](int i) {
      const int pair = i / kOwnRows, r = i % kOwnRows;
      const Op first(sums[2 * pair]), second(sums[2 * pair + 1]);
      *reinterpret_cast<uint4*>(&at[first_row + r * kCore + lane_row()][pair * kCore + 2 * lane_column()]) = {
          first.pairs[0][r][0], first.pairs[0][r][1], second.pairs[0][r][0], second.pairs[0][r][1]};
    });
  }
};

// Each group of warps goes along a run of chunks, and keeps the convolution's state from one to the next. Where a run
// begins within a sequence, it first takes the chunk before as a halo.
class InProjector {
  static constexpr int kRoundsAtOnce = 8;

  // The convolution's states follow it.
  struct Storage {
    Exchange exchanges[kGroups];
    int4 sub_chunks[kGroups][kGroupWarps][2 * kRoundsAtOnce];
  };

 public:
  DNAMAMBA_INLINE InProjector(WeightRing& ring, const FusedInProjection& op, int chunks)
      : op_(op),
        conv_(op.conv.in),
        ring_(ring),
        group_(warp_index() / kGroupWarps),
        warp_(warp_index() % kGroupWarps),
        chunks_(chunks) {}

  static DNAMAMBA_INLINE bool needs_halo(const ConvInputs& conv, int chunks) {
    const auto is_cut = [&](int64_t first) {
      return first < conv.packing.sub_chunks && conv.packing.sub_chunk(first).position > 0;
    };
    return conv.channels > 0 && (is_cut(first_sub_chunk(0, chunks)) || is_cut(first_sub_chunk(1, chunks)));
  }

  static constexpr int64_t own_bytes(int64_t channels) {
    return int64_t{sizeof(Storage)} + kGroups * kConvStateRows * channels * int64_t{sizeof(bf16)};
  }

  DNAMAMBA_INLINE void run(int first_round) {
    const int steps = steps_in(conv_.channels + op_.rest_columns), k_steps = steps_in(op_.width);
    const Turns turns(ring_, k_steps);
    DNAMAMBA_ROLLED
    for (int round = first_round; round < chunks_; ++round) {
      if (round == first_round || round % kRoundsAtOnce == 0) look_up_from(round);
      const SubChunk own = sub_chunk_of(round);
      const WarpRows read = rows_of(own), written = round < 0 ? WarpRows{} : read;
      // Only a row of one step is all there to be normed before it is rounded. Others are scaled after the product.
      RowDots squares;
      PerRow scale;
      const HeldRows held(read.in(op_.residual, op_.width), [&](const HeldRows::Step& all) {
        for (const Fetched<float>& x : all) squares.add(x.values(), x.values());
        scale = inverse_root(squares.sums() * fast_inverse(static_cast<float>(op_.width)) + float{kNormEpsilon});
        return where(int{k_steps == 1}, scale, 1.F);
      });
      const PerRow late_scale = where(int{k_steps == 1}, 1.F, scale);
      if (op_.normed != nullptr) {
        store_column(written.in(op_.scale, 1), scale);
        held.store(written.in(static_cast<bf16*>(op_.normed), op_.width), late_scale);
      }

      DNAMAMBA_ROLLED
      for (int step = 0; step < steps; ++step) {
        if (step + 1 == steps) rows_of(sub_chunk_of(round + 1)).prefetch_step(op_.residual, op_.width, 0);
        StepSums sums = {};
        held.multiply_by_next(ring_, turns, sums);
        for (MmaFragment& sum : sums) sum = sum * late_scale;
        if (const int column = step * kStep - conv_.channels; column >= 0) {
          Wide<bf16>(written.in(static_cast<bf16*>(op_.rest.data), op_.rest_columns, column)).store_step(sums);
          continue;
        }
        synchronise_group();
        exchange().put(warp_ * kSubChunkRows, sums);
        deliver(own, written.count, step * kStep + lane() * kLaneChannels);
      }
    }
    turns.end();
  }

 private:
  static DNAMAMBA_INLINE int64_t first_sub_chunk(int group, int chunks) {
    return (int64_t{blockIdx.x} * kGroups + group) * chunks * kSubChunks;
  }

  [[nodiscard]] DNAMAMBA_INLINE int4& looked_up(int round) const {
    return storage().sub_chunks[group_][warp_][round & (2 * kRoundsAtOnce - 1)];
  }

  // A look-up waits on memory twice, so several lanes make one each.
  DNAMAMBA_INLINE void look_up_from(int first_round) const {
    const int round = first_round + lane();
    const int64_t index = first_sub_chunk(group_, chunks_) + round * kSubChunks + warp_;
    const bool exists = index >= 0 && index < conv_.packing.sub_chunks && round < chunks_;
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

  DNAMAMBA_INLINE void deliver(const SubChunk& sub_chunk, int rows, int column) const {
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
        if (t < rows) store_pack(to + t, x[kConvStateRows + t]);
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
    if (sub_chunk.position == 0) begin_window(conv_, sub_chunk, column, x);
    convolve_window(op_.conv, sub_chunk, column, filter, x);
  }

  const FusedInProjection& op_;
  const ConvInputs& conv_;
  WeightRing& ring_;
  int group_, warp_, chunks_;
};

__global__ void __launch_bounds__(kRingThreads, 1)
    project_in(TiledWeight weight, const __grid_constant__ FusedInProjection op, int chunks) {
  const int halo = InProjector::needs_halo(op.conv.in, chunks) ? 1 : 0;
  WeightRing::run(weight, halo + chunks, [&](WeightRing& ring) { InProjector(ring, op, chunks).run(-halo); });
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
  start_with_ring(project_in,
                  tiled(op.weight, {conv.channels + op.rest_columns, op.width, kWideRun}, {op.width, 1, kNarrowRun}, 1,
                        false, launch),
                  ceil_div(pairs, chunks), InProjector::own_bytes(conv.channels), launch, op, static_cast<int>(chunks));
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
