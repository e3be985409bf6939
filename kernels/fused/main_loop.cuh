// What the fused blocks share: the main loop over a work range, the norm, the gate and the output projection.
//
//   (x, z) = rms(source)·in_weightᵀ,  y = mixer(x)·silu(z),  residual += y·out_weightᵀ,  or rms(y)·out_weightᵀ
//
// A warp owns 32 of the block's inner channels. For each chunk a mixer projects the normed residual to its values, and
// replaces those by its outputs. Weights come from the L2 cache each time, as they outgrow shared memory.
#pragma once

#include "kernels/fused/prepare.cuh"
#include "kernels/fused_block.hpp"

namespace dnamamba::kernels::cuda {

inline constexpr int kWarpFragments = 2;  // of inner channels

// With several groups of channels, each has a launch of its own, and the last one adds to the residual.
template <int Width, int Groups = 1>
struct BlockShape {
  static constexpr int kWidth = Width, kGroups = Groups, kAllChannels = 2 * Width, kChannels = kAllChannels / Groups;
  static constexpr int kKFragments = Width / kTile, kWarps = kChannels / (kWarpFragments * kTile),
                       kThreads = kWarps * kWarp;
  static_assert(kWarps % 4 == 0 && Groups <= 2);

  using Normed = SharedTile<kSubChunks, kKFragments>;  // with positions as its rows
  using Values = SharedTile<kChannels / kTile>;
};

// What a block's passes take beside its operation.
struct Prepared {
  ArrangedWeight in, out;
  int gate_fragment;  // where z starts in `in`
  Aggregates aggregates;
  float* halos;  // [ranges, 16, D]: copies, as the work range before overwrites the rows themselves
  int group;
  // What the groups so far have summed: the output, in the threads' own order, and the squares of y.
  float4* sums;     // [chunks, D × 64 / 4]
  float2* squares;  // [chunks, 32]
};

// Makes a load in a rare branch finish there. A wait after the branch would also wait for the weights' loads.
DNAMAMBA_INLINE float arrived(float loaded) { return __fadd_rn(loaded, 0); }

// A chunk's four items, in shared memory.
struct Chunk {
  const WorkItem *items, *following;
  bool has_ends;  // of sequences

  DNAMAMBA_INLINE Chunk(const WorkItem* four, const WorkItem* next_four) : items(four), following(next_four) {
    const WorkItem own = items[lane() % kSubChunks];
    has_ends = __any_sync(kAllLanes, own.starts() || own.leave != kNoState) != 0;
  }
};

template <class F>
struct BlockStorage {
  typename F::Normed normed;
  typename F::Values values;
  alignas(16) float output_squares[F::kWarps][kChunkRows];
  WorkItem items[2 * kChunksAhead][kSubChunks];

  [[nodiscard]] DNAMAMBA_INLINE WorkItem* items_of(int chunk) { return items[chunk & (2 * kChunksAhead - 1)]; }
};

// A chunk of the residual on its way to shared memory. Neighbouring threads share a row.
template <class F>
class ResidualRows {
 public:
  // A halo's rows are read from the copy at `halo`, unless that is null.
  DNAMAMBA_INLINE ResidualRows(const FusedProjections& op, const WorkItem* items, const float* halo) {
    const WorkItem item = items[column() / kTile];
    // Past a sub-chunk's rows any finite values will do.
    const int position = max(0, min(position_in_column(column() % kTile), item.rows - 1));
    const bool copied = halo != nullptr && item.enter == WorkItem::kHalo;
    const float* from = (copied ? halo + position * F::kWidth : source_row(op, item, position)) + channel(0);
    Count<kPacks>{}.each([&](int i) {
      float (&x)[4] = packs_[i];
      asm volatile("ld.global.cg.v4.f32 {%0,%1,%2,%3}, [%4];"
                   : "=f"(x[0]), "=f"(x[1]), "=f"(x[2]), "=f"(x[3])
                   : "l"(from + 4 * kRowLanes * i)
                   : "memory");
    });
  }

  static DNAMAMBA_INLINE void prefetch(const FusedProjections& op, const WorkItem* items) {
    const WorkItem item = items[column() / kTile];
    const int position = column() % kTile;
    const float* first = source_row(op, item, position) + thread_index() % kRowLanes * 4 * kPacks;
    Count<2>{}.each([&](int half) { prefetch_if_present(item.rows - 1 - position, first + half * 2 * kPacks); });
  }

  DNAMAMBA_INLINE void store_normed(typename F::Normed& to) const {
    float squares[4] = {};
    Count<4 * kPacks>{}.each([&](int i) { squares[i % 4] += packs_[i / 4][i % 4] * packs_[i / 4][i % 4]; });
    float sum = (squares[0] + squares[1]) + (squares[2] + squares[3]);
#pragma unroll
    for (int distance = 1; distance < kRowLanes; distance *= 2) sum = add_lane(sum, distance);
    const float scale = fast_inverse_root(sum * (1.F / F::kWidth) + kNormEpsilon);
    bf16* first = to.at(column(), channel(0));
    Count<kPacks>{}.each([&](int i) {
      const float (&x)[4] = packs_[i];
      *reinterpret_cast<uint2*>(first + i * kRowLanes / 2 * kCore * kCore) = {bf16_pair(x[0] * scale, x[1] * scale),
                                                                              bf16_pair(x[2] * scale, x[3] * scale)};
    });
  }

  static DNAMAMBA_INLINE const float* source_row(const FusedProjections& op, const WorkItem& item, int position) {
    return op.source + int64_t{item.row + position * op.schedule.row_step} * F::kWidth;
  }

 private:
  static constexpr int kRowLanes = F::kThreads / kChunkRows, kPacks = F::kWidth / (4 * kRowLanes);

  static DNAMAMBA_INLINE int column() { return thread_index() / kRowLanes; }
  static DNAMAMBA_INLINE int channel(int pack) { return 4 * (thread_index() % kRowLanes + kRowLanes * pack); }

  float packs_[kPacks][4];
};

// x·sigmoid(x), from half of x.
DNAMAMBA_INLINE MmaFragment silu_of_twice(const MmaFragment& half) {
  return multiply_add(tanh_of<1>(half), half, half);
}

// Calls body(p, sums) with the GEMM of each of the warp's own fragments of a weight's rows, from `first_fragment` on.
// `first` has the start of the first one. With registers to spare, the second GEMM `Overlaps` the first body.
template <class F, bool Overlaps, int Held>
DNAMAMBA_INLINE void project_own(const Weights<Held>& first, ArrangedWeight weight, int first_fragment,
                                 const typename F::Normed& normed, const auto& body) {
  ChunkFragments early = {}, late = {};
  const auto second_weights = [&] { return Weights<Held>(weight, (first_fragment + 1) * F::kKFragments); };
  if constexpr (Overlaps && Held == F::kKFragments) {
    begin_product<Over::columns>(first.fragments, normed, early);
    const Weights<Held> second = second_weights();
    await_products(early);
    begin_product<Over::columns>(second.fragments, normed, late);
    body(0, early);
    await_products(late);
  } else {
    multiply_all<Over::columns, (F::kGroups > 1)>(first, weight, first_fragment, normed, early);
    const Weights<Held> second = second_weights();
    body(0, early);
    multiply_all<Over::columns, (F::kGroups > 1)>(second, weight, first_fragment + 1, normed, late);
  }
  body(1, late);
}

// Each value is added to once, so the order of the additions cannot matter.
DNAMAMBA_INLINE void add_pair(float* to, float first, float second) {
#if __CUDA_ARCH__ >= 900
  asm volatile("red.global.add.v2.f32 [%0], {%1,%2};" ::"l"(to), "f"(first), "f"(second));
#else
  atomicAdd(to, first);
  atomicAdd(to + 1, second);
#endif
}

// Adds the sums to that fragment of the residual's channels. The scales are for positions 2·lane and the next.
template <class Mixer>
DNAMAMBA_INLINE void add_to_residual(const FusedProjections& op, const Chunk& chunk, int fragment, float2 scales,
                                     ChunkFragments& sums) {
  using F = typename Mixer::F;
  if constexpr (Mixer::kNormsOutput) {
    Count<kSubChunks>{}.each([&](int sub_chunk) {
      PerColumn scale;
      Count<kOwnColumns>{}.each([&](int c) {
        scale.at[0][c] =
            __shfl_sync(kAllLanes, c % 2 == 0 ? scales.x : scales.y, sub_chunk * kCore + 2 * lane_column() + c / 2);
      });
      sums[sub_chunk] = sums[sub_chunk] * scale;
    });
  }
  Count<kSubChunks>{}.each([&](int sub_chunk) {
    const WorkItem item = chunk.items[sub_chunk];
    const int row = item.row + 4 * lane_column() * op.schedule.row_step;
    const Strided to(op.residual + int64_t{row} * F::kWidth + fragment * kTile + 2 * lane_row(), op.schedule.row_step);
    const auto add = [&](int c) { add_pair(to + c * F::kWidth, sums[sub_chunk].at[0][c], sums[sub_chunk].at[1][c]); };
    if (item.own_rows() == kSubChunkRows) return Count<kOwnColumns>{}.each(add);
    Count<kOwnColumns>{}.each([&](int c) {
      if (4 * lane_column() + c < item.own_rows()) add(c);
    });
  });
}

template <class Mixer>
DNAMAMBA_INLINE float2 output_squares(const BlockStorage<typename Mixer::F>& storage) {
  if constexpr (Mixer::kNormsOutput) return sum_parts<Mixer::F::kWarps>(storage.output_squares);
  return {};
}

// One chunk's share of Prepared::sums.
template <class F>
class GroupSums {
 public:
  static constexpr int kFragmentQuads = kSubChunks * kOwnRows * kWarp, kChunkQuads = F::kKFragments * kFragmentQuads;

  DNAMAMBA_INLINE GroupSums(const Prepared& prepared, int chunk)
      : first_(prepared.sums + int64_t{chunk} * kChunkQuads), exist_(prepared.group > 0) {}

  DNAMAMBA_INLINE void prefetch() const {
    constexpr int kLineQuads = 8;
    Count<kChunkQuads / kLineQuads / F::kThreads>{}.each(
        [&](int i) { prefetch_if_present(exist_ ? 0 : -1, first_ + (i * F::kThreads + thread_index()) * kLineQuads); });
  }

  DNAMAMBA_INLINE void load(int fragment, ChunkFragments& sums) const {
    each_quad(fragment, sums, [&](const float4* at, float (&own)[kOwnColumns]) {
      const float4 four = exist_ ? __ldcs(at) : float4{};
      own[0] = four.x, own[1] = four.y, own[2] = four.z, own[3] = four.w;
    });
  }

  DNAMAMBA_INLINE void store(int fragment, ChunkFragments& sums) const {
    each_quad(fragment, sums, [](float4* at, const float (&own)[kOwnColumns]) {
      asm volatile("st.global.cs.v4.f32 [%0], {%1,%2,%3,%4};" ::"l"(at), "f"(own[0]), "f"(own[1]), "f"(own[2]),
                   "f"(own[3])
                   : "memory");
    });
  }

 private:
  DNAMAMBA_INLINE void each_quad(int fragment, ChunkFragments& sums, const auto& body) const {
    Count<kSubChunks * kOwnRows>{}.each([&](int i) {
      body(first_ + fragment * kFragmentQuads + i * kWarp + lane(), sums[i / kOwnRows].at[i % kOwnRows]);
    });
  }

  float4* first_;
  bool exist_;
};

// The output projection of one group: the last adds to the residual, and the others to their sums. `around_last` is
// given the last of the stores to make, so that it can start loads before them.
template <class Mixer>
DNAMAMBA_INLINE void project_group(const FusedProjections& op, const Prepared& prepared, const Chunk& chunk, int index,
                                   int warp, const BlockStorage<typename Mixer::F>& storage, const auto& around_last) {
  using F = typename Mixer::F;
  constexpr int kDepth = F::kChannels / kTile;
  const GroupSums<F> earlier(prepared, index);
  const bool is_last = prepared.group == F::kGroups - 1;
  float2* kept_squares = prepared.squares + int64_t{index} * kWarp + lane();
  float2 squares = Mixer::kNormsOutput && is_last ? *kept_squares : float2{};
  Weights<kDepth> weights(prepared.out, warp * kDepth);
  ChunkFragments sums[F::kGroups];
  Count<F::kGroups>{}.each([&](int i) { earlier.load(i * F::kWarps + warp, sums[i]); });
  publish_shared_tiles();
  const float2 own = output_squares<Mixer>(storage);
  squares = {squares.x + own.x, squares.y + own.y};
  if (Mixer::kNormsOutput && !is_last && warp == 0) *kept_squares = squares;
  Count<F::kGroups>{}.each([&](int i) {
    const int fragment = i * F::kWarps + warp;
    multiply<Over::rows>(weights.fragments, storage.values, sums[i]);
    if (i + 1 < F::kGroups) weights = {prepared.out, (fragment + F::kWarps) * kDepth};
    const auto finish = [&] {
      is_last ? add_to_residual<Mixer>(op, chunk, fragment, scales_for(squares, F::kAllChannels), sums[i])
              : earlier.store(fragment, sums[i]);
    };
    i + 1 < F::kGroups ? finish() : around_last(finish);
  });
}

template <class Mixer>
DNAMAMBA_INLINE void gate(const Weights<Mixer::kHeld>& first, const Prepared& prepared, int warp,
                          BlockStorage<typename Mixer::F>& storage) {
  ColumnSums squares;
  project_own<typename Mixer::F, Mixer::kHasRegistersToSpare>(
      first, prepared.in, prepared.gate_fragment + kWarpFragments * warp, storage.normed,
      [&](int p, const ChunkFragments& z) {
        Op y[kSubChunks];
        Count<kSubChunks>{}.each(
            [&](int sub_chunk) { y[sub_chunk] = storage.values.get(kWarpFragments * warp + p, sub_chunk); });
        __syncwarp();
        Count<kSubChunks>{}.each([&](int sub_chunk) {
          const MmaFragment gated = y[sub_chunk].values() * silu_of_twice(0.5F * z[sub_chunk]);
          if constexpr (Mixer::kNormsOutput) squares.add(sub_chunk, gated, gated);
          storage.values.put(kWarpFragments * warp + p, sub_chunk, Op(gated));
        });
      });
  if constexpr (Mixer::kNormsOutput) store_by_position(squares, storage.output_squares[warp]);
}

template <class Mixer>
struct SharedStorage {
  BlockStorage<typename Mixer::F> storage;
  typename Mixer::Shared mixer;
};

// Without Outputs, the first pass: it leaves each work range's aggregate, and the residual as it is.
template <class Mixer, bool Outputs>
__global__ void __launch_bounds__(Mixer::F::kThreads, Mixer::kResidentBlocks)
    main_loop(const __grid_constant__ typename Mixer::Operation op, const __grid_constant__ Prepared prepared) {
  using F = typename Mixer::F;
  extern __shared__ __align__(128) unsigned char fused_memory[];
  auto& [storage, mixers_memory] = *reinterpret_cast<SharedStorage<Mixer>*>(fused_memory);
  const FusedProjections& projections = op.projections;
  const WorkRange range = projections.schedule.range[blockIdx.x];
  const int warp = warp_index(), begin = Outputs ? range.first : range.summary;

  const WorkItem first = projections.schedule.items[range.first * kSubChunks];
  float* halo = prepared.halos + blockIdx.x * (kTile * F::kWidth);
  if (!Outputs && first.enter == WorkItem::kHalo) {
    for (int i = thread_index(); i < kTile * F::kWidth; i += F::kThreads)
      halo[i] = ResidualRows<F>::source_row(projections, first, i / F::kWidth)[i % F::kWidth];
  }
  if (thread_index() < kChunksAhead * kSubChunks)
    storage.items_of(begin + thread_index() / kSubChunks)[thread_index() % kSubChunks] =
        projections.schedule.items[begin * kSubChunks + thread_index()];
  Mixer mixer(op, prepared, storage, mixers_memory, warp);
  if (Outputs && first.enter == WorkItem::kHalo) mixer.begin_from_aggregate();
  __syncthreads();
  ResidualRows<F>(projections, storage.items_of(begin), Outputs ? halo : nullptr).store_normed(storage.normed);

  Weights<Mixer::kHeld> first_weights = mixer.first_weights();
  DNAMAMBA_ROLLED
  for (int index = begin; index < range.end; ++index) {
    if (warp == 0) end_copies();
    publish_shared_tiles();
    const Chunk chunk(storage.items_of(index), storage.items_of(index + 1));
    ResidualRows<F>::prefetch(projections, storage.items_of(index + 1));
    if (thread_index() < kSubChunks) {
      begin_copy(storage.items_of(index + kChunksAhead) + thread_index(),
                 projections.schedule.items + (index + kChunksAhead) * kSubChunks + thread_index());
    }
    mixer.template project<Outputs>(first_weights, chunk);

    const auto gate_weights = [&] {
      return Weights<Mixer::kHeld>(prepared.in, (prepared.gate_fragment + kWarpFragments * warp) * F::kKFragments);
    };
    const auto out_weights = [&] {
      return Weights<Mixer::kHeldForOutput>(prepared.out, warp * (F::kChannels / kTile));
    };
    const auto scales = [&] { return scales_for(output_squares<Mixer>(storage), F::kChannels); };
    // After a work range's last chunk this reads the next work range's rows, and nothing comes of it.
    const auto next_rows = [&] { return ResidualRows<F>(projections, storage.items_of(index + 1), nullptr); };
    // Loads start as early as the registers allow, and before the additions, behind which they would queue.
    if constexpr (!Outputs) {
      mixer.template scan<false>(chunk);
      const ResidualRows<F> next = next_rows();
      first_weights = mixer.first_weights();
      __syncthreads();
      next.store_normed(storage.normed);
    } else if constexpr (F::kGroups > 1) {
      GroupSums<F>(prepared, index).prefetch();
      const auto for_gate = gate_weights();
      mixer.template scan<true>(chunk);
      gate<Mixer>(for_gate, prepared, warp, storage);
      project_group<Mixer>(projections, prepared, chunk, index, warp, storage, [&](const auto& finish) {
        const ResidualRows<F> next = next_rows();
        first_weights = mixer.first_weights();
        finish();
        next.store_normed(storage.normed);
      });
    } else if constexpr (Mixer::kHasRegistersToSpare) {
      const auto for_gate = gate_weights();
      mixer.template scan<true>(chunk);
      gate<Mixer>(for_gate, prepared, warp, storage);
      const auto for_output = out_weights();
      const ResidualRows<F> next = next_rows();
      ChunkFragments sums = {};
      publish_shared_tiles();
      begin_product<Over::rows>(for_output.fragments, storage.values, sums);
      next.store_normed(storage.normed);
      await_products(sums);
      first_weights = mixer.first_weights();
      add_to_residual<Mixer>(projections, chunk, warp, scales(), sums);
    } else {
      mixer.template scan<true>(chunk);
      gate<Mixer>(gate_weights(), prepared, warp, storage);
      const auto for_output = out_weights();
      ChunkFragments sums = {};
      publish_shared_tiles();
      multiply_all<Over::rows>(for_output, prepared.out, warp, storage.values, sums);
      const ResidualRows<F> next = next_rows();
      first_weights = mixer.first_weights();
      add_to_residual<Mixer>(projections, chunk, warp, scales(), sums);
      next.store_normed(storage.normed);
    }
  }
  end_copies();
  if constexpr (!Outputs) mixer.leave_aggregate();
}

template <class Mixer>
ScheduleRule rule_for() {
  constexpr int kBytes = sizeof(SharedStorage<Mixer>);
  if (kBytes > most_shared_bytes()) return {};
  int resident = 0;
  check(cudaFuncSetAttribute(main_loop<Mixer, true>, cudaFuncAttributeMaxDynamicSharedMemorySize, kBytes));
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, main_loop<Mixer, true>, Mixer::F::kThreads, kBytes));
  return {resident * device_attribute(cudaDevAttrMultiProcessorCount), Mixer::kSummaryCost};
}

template <class Mixer>
void run_passes(const typename Mixer::Operation& op, int gate_row, Arranger& arranger, const Launch& launch) {
  using F = typename Mixer::F;
  const FusedProjections& projections = op.projections;
  const int ranges = projections.schedule.ranges;
  Prepared prepared{arranger.add({projections.in_weight, projections.projected, F::kWidth, F::kWidth, 1})};
  const auto pass = [&](auto kernel) {
    start(kernel, ranges, F::kThreads, sizeof(SharedStorage<Mixer>) / sizeof(float), launch, op, prepared);
  };
  if (projections.schedule.has_cuts) {
    constexpr int kPairs = Mixer::kStatePairs * F::kThreads;
    prepared.aggregates = {kPairs, reinterpret_cast<float4*>(launch.scratch(4 * ranges * kPairs)),
                           reinterpret_cast<float2*>(launch.scratch(2 * ranges * kPairs))};
    prepared.halos = launch.scratch(ranges * kTile * F::kWidth);
  }
  if constexpr (F::kGroups > 1) {
    prepared.sums = reinterpret_cast<float4*>(launch.scratch(projections.schedule.chunks * kChunkRows * F::kWidth));
    prepared.squares = reinterpret_cast<float2*>(launch.scratch(projections.schedule.chunks * kChunkRows));
  }
  for (; prepared.group < F::kGroups; ++prepared.group) {
    const int first = prepared.group * F::kChannels;
    prepared.out = arranger.add({projections.out_weight + first, F::kWidth, F::kChannels, F::kAllChannels, 1, true});
    prepared.gate_fragment = (gate_row + first) / kTile;
    if (projections.schedule.has_cuts) {
      pass(main_loop<Mixer, false>);
      find_entries(prepared.aggregates, ranges, launch);
    }
    pass(main_loop<Mixer, true>);
  }
}

}  // namespace dnamamba::kernels::cuda
