// What the fused blocks share: the walk along a leg, the norm, the gate and the way back into the stream.
//
// A warp owns 32 of the block's inner channels. For each slab a mixer projects the normed stream to its values, and
// replaces those by its outputs. Weights come from the L2 cache each time, as they outgrow shared memory.
#pragma once

#include "kernels/fused/prepare.cuh"
#include "kernels/fused_block.hpp"

namespace dnamamba::kernels::cuda {

inline constexpr int kWarpSquares = 2;  // of inner channels

template <int Width>
struct Frame {
  static constexpr int kWidth = Width, kChannels = 2 * Width;
  static constexpr int kDepth = Width / kTile, kWarps = kChannels / (kWarpSquares * kTile), kThreads = kWarps * kWarp;
  static_assert(kWarps % 4 == 0);

  using Normed = Panel<kSlabTiles, kDepth>;  // with positions as its rows
  using Values = Panel<kChannels / kTile>;
};

// What a block's passes take beside its operation.
struct Prepared {
  ArrangedWeight in, out;
  int gate_square;  // where z starts in `in`
  Links links;
  float* lead_ins;  // [legs, 16, D]: copies, as the leg before overwrites the rows themselves
};

// Of 16 bytes to shared memory, without a register.
DNAMAMBA_INLINE void begin_copy(void* to, const void* from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)), "l"(from) : "memory");
}

DNAMAMBA_INLINE void end_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

// A slab's four visits, in shared memory.
struct Slab {
  const Visit *visits, *following;
  bool has_ends;  // of sequences

  DNAMAMBA_INLINE Slab(const Visit* four, const Visit* next_four) : visits(four), following(next_four) {
    const Visit own = visits[lane() % kSlabTiles];
    has_ends = __any_sync(kAllLanes, own.starts() || own.leave != kNoState) != 0;
  }
};

template <class F>
struct Workplace {
  typename F::Normed normed;
  typename F::Values values;
  alignas(16) float output_squares[F::kWarps][kSlabRows];
  Visit visits[2 * kSlabsAhead][kSlabTiles];

  [[nodiscard]] DNAMAMBA_INLINE Visit* visits_of(int slab) { return visits[slab & (2 * kSlabsAhead - 1)]; }
};

// A slab of the stream on its way to shared memory. Neighbouring threads share a row.
template <class F>
class StreamRows {
 public:
  // `lead_in` stands for the rows of such a visit.
  DNAMAMBA_INLINE StreamRows(const float* stream, const Visit* visits, const float* lead_in) {
    const Visit visit = visits[column() / kTile];
    // Past a tile's rows any finite values will do.
    const int position = max(0, min(position_in_column(column() % kTile), visit.rows - 1));
    const bool copied = lead_in != nullptr && visit.enter == Visit::kLeadIn;
    const float* from =
        (copied ? lead_in : stream + int64_t{visit.row} * F::kWidth) + position * F::kWidth + channel(0);
    Count<kPacks>{}.each([&](int i) {
      float (&x)[4] = packs_[i];
      asm volatile("ld.global.cg.v4.f32 {%0,%1,%2,%3}, [%4];"
                   : "=f"(x[0]), "=f"(x[1]), "=f"(x[2]), "=f"(x[3])
                   : "l"(from + 4 * kRowLanes * i)
                   : "memory");
    });
  }

  static DNAMAMBA_INLINE void prefetch(const float* stream, const Visit* visits) {
    const Visit visit = visits[column() / kTile];
    const int position = column() % kTile;
    const float* first = stream + (int64_t{visit.row} + position) * F::kWidth + thread_index() % kRowLanes * 4 * kPacks;
    Count<2>{}.each([&](int half) { prefetch_if_present(visit.rows - 1 - position, first + half * 2 * kPacks); });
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

 private:
  static constexpr int kRowLanes = F::kThreads / kSlabRows, kPacks = F::kWidth / (4 * kRowLanes);

  static DNAMAMBA_INLINE int column() { return thread_index() / kRowLanes; }
  static DNAMAMBA_INLINE int channel(int pack) { return 4 * (thread_index() % kRowLanes + kRowLanes * pack); }

  float packs_[kPacks][4];
};

// x·sigmoid(x), from half of x.
DNAMAMBA_INLINE Square silu_of_twice(const Square& half) { return multiply_add(tanh_of<1>(half), half, half); }

// Calls body(p, sums) with the product of each of the warp's own squares of a weight's rows, from `first_square` on.
// `first` has the start of the first one.
template <class F, int Held>
DNAMAMBA_INLINE void project_own(const Weights<Held>& first, ArrangedWeight weight, int first_square,
                                 const typename F::Normed& normed, const auto& body) {
  SlabSquares early = {}, late = {};
  multiply_all<Over::columns>(first, weight, first_square, normed, early);
  const Weights<Held> second(weight, (first_square + 1) * F::kDepth);
  body(0, early);
  multiply_all<Over::columns>(second, weight, first_square + 1, normed, late);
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

template <class Mixer>
DNAMAMBA_INLINE void add_to_stream(float* stream, const Slab& slab, int warp, const Workplace<typename Mixer::F>& place,
                                   SlabSquares& sums) {
  using F = typename Mixer::F;
  if constexpr (Mixer::kNormsOutput) {
    const float2 scales = norm_scales<F::kWarps>(place.output_squares, F::kChannels);
    Count<kSlabTiles>{}.each([&](int tile) {
      PerColumn scale;
      Count<kOwnColumns>{}.each([&](int c) {
        scale.at[0][c] =
            __shfl_sync(kAllLanes, c % 2 == 0 ? scales.x : scales.y, tile * kCore + 2 * lane_column() + c / 2);
      });
      sums[tile] = sums[tile] * scale;
    });
  }
  Count<kSlabTiles>{}.each([&](int tile) {
    const Visit visit = slab.visits[tile];
    float* to = stream + (int64_t{visit.row} + 4 * lane_column()) * F::kWidth + warp * kTile + 2 * lane_row();
    const auto add = [&](int c) { add_pair(to + c * F::kWidth, sums[tile].at[0][c], sums[tile].at[1][c]); };
    if (visit.own_rows() == kTile) return Count<kOwnColumns>{}.each(add);
    Count<kOwnColumns>{}.each([&](int c) {
      if (4 * lane_column() + c < visit.own_rows()) add(c);
    });
  });
}

template <class Mixer>
DNAMAMBA_INLINE void gate(const Weights<Mixer::kHeld>& first, const Prepared& prepared, int warp,
                          Workplace<typename Mixer::F>& place) {
  ColumnSums squares;
  project_own<typename Mixer::F>(
      first, prepared.in, prepared.gate_square + kWarpSquares * warp, place.normed, [&](int p, const SlabSquares& z) {
        Op y[kSlabTiles];
        Count<kSlabTiles>{}.each([&](int tile) { y[tile] = place.values.get(kWarpSquares * warp + p, tile); });
        __syncwarp();
        Count<kSlabTiles>{}.each([&](int tile) {
          const Square gated = y[tile].values() * silu_of_twice(0.5F * z[tile]);
          if constexpr (Mixer::kNormsOutput) squares.add(tile, gated, gated);
          place.values.put(kWarpSquares * warp + p, tile, Op(gated));
        });
      });
  if constexpr (Mixer::kNormsOutput) store_by_position(squares, place.output_squares[warp]);
}

template <class Mixer>
struct SharedMemory {
  Workplace<typename Mixer::F> place;
  typename Mixer::Shared mixer;
};

// Without Outputs, the first pass: it leaves each leg's link, and the stream as it is.
template <class Mixer, bool Outputs>
__global__ void __launch_bounds__(Mixer::F::kThreads, Mixer::kResidentBlocks)
    walk(const __grid_constant__ typename Mixer::Operation op, const __grid_constant__ Prepared prepared) {
  using F = typename Mixer::F;
  extern __shared__ __align__(128) unsigned char fused_memory[];
  auto& [place, mixers_memory] = *reinterpret_cast<SharedMemory<Mixer>*>(fused_memory);
  const FusedFrame& frame = op.frame;
  const Leg leg = frame.route.leg[blockIdx.x];
  const int warp = warp_index(), begin = Outputs ? leg.first : leg.summary;

  const Visit first = frame.route.visits[leg.first * kSlabTiles];
  float* lead_in = prepared.lead_ins + blockIdx.x * (kTile * F::kWidth);
  if (!Outputs && first.enter == Visit::kLeadIn) {
    for (int i = thread_index(); i < kTile * F::kWidth; i += F::kThreads)
      lead_in[i] = frame.stream[int64_t{first.row} * F::kWidth + i];
  }
  if (thread_index() < kSlabsAhead * kSlabTiles)
    place.visits_of(begin + thread_index() / kSlabTiles)[thread_index() % kSlabTiles] =
        frame.route.visits[begin * kSlabTiles + thread_index()];
  Mixer mixer(op, prepared, place, mixers_memory, warp);
  if (Outputs && first.enter == Visit::kLeadIn) mixer.begin_from_link();
  __syncthreads();
  StreamRows<F>(frame.stream, place.visits_of(begin), Outputs ? lead_in : nullptr).store_normed(place.normed);

  Weights<Mixer::kHeld> first_weights = mixer.first_weights();
  DNAMAMBA_ROLLED
  for (int index = begin; index < leg.end; ++index) {
    end_copies();
    publish_panels();
    const Slab slab(place.visits_of(index), place.visits_of(index + 1));
    StreamRows<F>::prefetch(frame.stream, place.visits_of(index + 1));
    if (thread_index() < kSlabTiles) {
      begin_copy(place.visits_of(index + kSlabsAhead) + thread_index(),
                 frame.route.visits + (index + kSlabsAhead) * kSlabTiles + thread_index());
    }
    mixer.template project<Outputs>(first_weights, slab);

    const auto gate_weights = [&] {
      return Weights<Mixer::kHeld>(prepared.in, (prepared.gate_square + kWarpSquares * warp) * F::kDepth);
    };
    const auto out_weights = [&] {
      return Weights<Mixer::kHeldForOutput>(prepared.out, warp * (F::kChannels / kTile));
    };
    // After a leg's last slab this reads the next leg's rows, and nothing comes of it.
    const auto next_rows = [&] { return StreamRows<F>(frame.stream, place.visits_of(index + 1), nullptr); };
    // Loads start as early as the registers allow, and before the additions, behind which they would queue.
    if constexpr (!Outputs) {
      mixer.template scan<false>(slab);
      const StreamRows<F> next = next_rows();
      first_weights = mixer.first_weights();
      __syncthreads();
      next.store_normed(place.normed);
    } else if constexpr (Mixer::kHasRegistersToSpare) {
      const auto for_gate = gate_weights();
      mixer.template scan<true>(slab);
      gate<Mixer>(for_gate, prepared, warp, place);
      const auto for_output = out_weights();
      const StreamRows<F> next = next_rows();
      SlabSquares sums = {};
      publish_panels();
      multiply_all<Over::rows>(for_output, prepared.out, warp, place.values, sums);
      first_weights = mixer.first_weights();
      next.store_normed(place.normed);
      add_to_stream<Mixer>(frame.stream, slab, warp, place, sums);
    } else {
      mixer.template scan<true>(slab);
      gate<Mixer>(gate_weights(), prepared, warp, place);
      const auto for_output = out_weights();
      SlabSquares sums = {};
      publish_panels();
      multiply_all<Over::rows>(for_output, prepared.out, warp, place.values, sums);
      const StreamRows<F> next = next_rows();
      first_weights = mixer.first_weights();
      add_to_stream<Mixer>(frame.stream, slab, warp, place, sums);
      next.store_normed(place.normed);
    }
  }
  end_copies();
  if constexpr (!Outputs) mixer.leave_link();
}

template <class Mixer>
RouteRule rule_for() {
  constexpr int kBytes = sizeof(SharedMemory<Mixer>);
  if (kBytes > device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)) return {};
  int resident = 0;
  check(cudaFuncSetAttribute(walk<Mixer, true>, cudaFuncAttributeMaxDynamicSharedMemorySize, kBytes));
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, walk<Mixer, true>, Mixer::F::kThreads, kBytes));
  return {resident * device_attribute(cudaDevAttrMultiProcessorCount), Mixer::kSummaryCost};
}

template <class Mixer>
void run_passes(const typename Mixer::Operation& op, int gate_row, const Launch& launch) {
  using F = typename Mixer::F;
  const FusedFrame& frame = op.frame;
  const int legs = frame.route.legs;
  Prepared prepared{arranged({frame.in_weight, frame.projected, F::kWidth, F::kWidth, 1}, launch),
                    arranged({frame.out_weight, F::kWidth, F::kChannels, F::kChannels, 1, true}, launch),
                    gate_row / kTile};
  const auto pass = [&](auto kernel) {
    start(kernel, legs, F::kThreads, sizeof(SharedMemory<Mixer>) / sizeof(float), launch, op, prepared);
  };
  if (frame.route.has_cuts) {
    constexpr int kPairs = Mixer::kStatePairs * F::kThreads;
    prepared.links = {kPairs, reinterpret_cast<float4*>(launch.scratch(4 * legs * kPairs)),
                      reinterpret_cast<float2*>(launch.scratch(2 * legs * kPairs))};
    prepared.lead_ins = launch.scratch(legs * kTile * F::kWidth);
    pass(walk<Mixer, false>);
    chain(prepared.links, legs, launch);
  }
  pass(walk<Mixer, true>);
}

}  // namespace dnamamba::kernels::cuda
