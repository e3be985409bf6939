// The fused Mamba-1 block. A thread scans one channel with its states in registers. The scan waits on the
// special-function units, so several blocks share a multiprocessor, and one's GEMMs hide behind another's scan.
#include "kernels/fused/conv.cuh"

namespace dnamamba::kernels::cuda {
namespace {

constexpr int kStates = kFusedScanStates;
// x_weight is arranged as r, B and C, and a fragment of zeros to make four.
constexpr int kSelectionFragments = 4;

// This softplus takes one special function instead of two. The polynomial is log(1 + e) / e to a relative 6e-5.
DNAMAMBA_INLINE float rough_softplus(float x) {
  const float e = fast_exp2(-kLog2E * fabsf(x));
  return fmaf(e, 0.99994064F + e * (-0.49694868F + e * (0.30621744F + e * (-0.15734394F + e * 0.041322633F))),
              fmaxf(x, 0));
}

struct ScanOperation : FusedScanBlock {
  ArrangedWeight selection, step;
};

template <int Width>
class Mamba1 {
 public:
  using F = BlockShape<Width>;
  using Operation = ScanOperation;
  static constexpr int kResidentBlocks = 16 / F::kWarps;
  static constexpr int kHeld = F::kKFragments % 8 == 0 ? 8 : 4, kHeldForOutput = 8, kStatePairs = kStates / 2;
  static constexpr bool kNormsOutput = false, kHasRegistersToSpare = false;
  static constexpr double kSummaryCost = 1;

  // Rows are padded against bank conflicts.
  struct Shared {
    SharedTile<1> r;
    ChunkConv<F::kChannels> conv;
    alignas(16) float b_and_c[kChunkRows][2 * kStates + 4];
    alignas(16) float deltas[F::kChannels][kTile + 4];
  };

  DNAMAMBA_INLINE Mamba1(const Operation& op, const Prepared& prepared, BlockStorage<F>& storage, Shared& shared,
                         int warp)
      : op_(op), prepared_(prepared), storage_(storage), shared_(shared), warp_(warp) {
    shared.conv.set(op.conv);
    park();
  }

  DNAMAMBA_INLINE void begin_from_aggregate() {
    Count<kStatePairs>{}.each([&](int pair) {
      const float2 two = prepared_.aggregates.states[prepared_.aggregates.place(pair)];
      h_[2 * pair] = two.x, h_[2 * pair + 1] = two.y;
    });
    park();
  }

  DNAMAMBA_INLINE void leave_aggregate() {
    unpark();
    const auto lasting = [&](int n) { return has_restarted_ ? 0 : fast_exp2(delta_sum_ * rate(n)); };
    Count<kStatePairs>{}.each([&](int pair) {
      prepared_.aggregates.states[prepared_.aggregates.place(pair)] = {h_[2 * pair], h_[2 * pair + 1]};
      prepared_.aggregates.maps[prepared_.aggregates.place(pair)] = {lasting(2 * pair), 0, 0, lasting(2 * pair + 1)};
    });
  }

  [[nodiscard]] DNAMAMBA_INLINE Weights<kHeld> first_weights() const {
    return {prepared_.in, kWarpFragments * warp_ * F::kKFragments};
  }

  template <bool Outputs>
  DNAMAMBA_INLINE void project(const Weights<kHeld>& first, const Chunk& chunk) {
    project_own<F, kHasRegistersToSpare>(
        first, prepared_.in, kWarpFragments * warp_, storage_.normed, [&](int p, ChunkFragments& x) {
          shared_.conv.convolve(kWarpFragments * warp_ + p, chunk, op_.conv_state, x);
          Count<kSubChunks>{}.each(
              [&](int sub_chunk) { storage_.values.put(kWarpFragments * warp_ + p, sub_chunk, Op(x[sub_chunk])); });
        });
    select();
  }

  template <bool Outputs>
  DNAMAMBA_INLINE void scan(const Chunk& chunk) {
    unpark();
    float rates[kStates];
    Count<kStates>{}.each([&](int n) { rates[n] = rate(n); });
    const Weights<kWarpFragments> step_weights(op_.step, kWarpFragments * warp_);
    __syncthreads();

    DNAMAMBA_ROLLED
    for (int sub_chunk = 0; sub_chunk < kSubChunks; ++sub_chunk) {
      const WorkItem item = chunk.items[sub_chunk];
      if (item.starts()) restart(item.enter);
      find_deltas(step_weights, sub_chunk, item.own_rows());
      scan_sub_chunk<Outputs>(rates, sub_chunk);
      if (Outputs && item.leave >= 0)
        Count<kStates>{}.each([&](int n) { op_.state.out[place(item.leave, n)] = h_[n]; });
    }
    park();
  }

 private:
  // Between scans the GEMMs need the registers, and the states wait where Δ was.
  DNAMAMBA_INLINE void park() {
    Count<kStates / 4>{}.each([&](int i) {
      store_pack(shared_.deltas[thread_index()] + 4 * i,
                 Pack<float, 4>{{h_[4 * i], h_[4 * i + 1], h_[4 * i + 2], h_[4 * i + 3]}});
    });
  }

  DNAMAMBA_INLINE void unpark() {
    Count<kStates / 4>{}.each([&](int i) {
      const auto four = load_pack<4>(shared_.deltas[thread_index()] + 4 * i);
      Count<4>{}.each([&](int j) { h_[4 * i + j] = four[j]; });
    });
  }

  [[nodiscard]] DNAMAMBA_INLINE float rate(int n) const {
    return kLog2E * __ldg(op_.a + n * F::kChannels + thread_index());
  }

  static DNAMAMBA_INLINE int64_t place(int slot, int n) {
    return (int64_t{slot} * kStates + n) * F::kChannels + thread_index();
  }

  DNAMAMBA_INLINE void restart(int slot) {
    has_restarted_ = true;
    Count<kStates>{}.each([&](int n) { h_[n] = 0; });
    if (slot >= 0) Count<kStates>{}.each([&](int n) { h_[n] = op_.state.in[place(slot, n)]; });
  }

  // Projects all warps' u to r, B and C.
  DNAMAMBA_INLINE void select() {
    const Weights<kHeldForOutput> first(op_.selection, min(warp_, kSelectionFragments - 1) * (F::kChannels / kTile));
    publish_shared_tiles();
    if (warp_ >= kSelectionFragments) return;
    ChunkFragments sums = {};
    multiply_all<Over::rows>(first, op_.selection, warp_, storage_.values, sums);
    if (warp_ == 0) {
      Count<kSubChunks>{}.each([&](int sub_chunk) { shared_.r.put(0, sub_chunk, Op(sums[sub_chunk])); });
    } else if (warp_ < kSelectionFragments - 1) {
      Count<kSubChunks * kOwnRows * kOwnColumns>{}.each([&](int i) {
        const int sub_chunk = i / (kOwnRows * kOwnColumns), r = i / kOwnColumns % kOwnRows, c = i % kOwnColumns;
        shared_.b_and_c[sub_chunk * kSubChunkRows + 4 * lane_column() + c]
                       [(warp_ - 1) * kStates + lane_row() + kCore * r] = sums[sub_chunk].at[r][c];
      });
    }
  }

  // Past the sub-chunk's rows Δ is 0, which leaves the state as it is.
  DNAMAMBA_INLINE void find_deltas(const Weights<kWarpFragments>& weights, int sub_chunk, int rows) {
    const Op r = shared_.r.transposed(0, sub_chunk);
    __syncwarp();
    Count<kWarpFragments>{}.each([&](int p) {
      const RowIndex channels = row_index() + (kWarpFragments * warp_ + p) * kTile;
      MmaFragment step = MmaFragment{} + map([&](int channel) { return __ldg(op_.dt_bias + channel); }, channels);
      add_dots(step, weights.fragments[p], r);
      const MmaFragment delta = only(column_positions() < rows, map([](float x) { return rough_softplus(x); }, step));
      Count<kOwnRows>{}.each([&](int row) {
        const float (&own)[kOwnColumns] = delta.at[row];
        store_pack(shared_.deltas[channels.at[row][0]] + 4 * lane_column(),
                   Pack<float, 4>{{own[0], own[1], own[2], own[3]}});
      });
    });
    __syncwarp();
  }

  // Replaces u by y before its gate.
  template <bool Outputs>
  DNAMAMBA_INLINE void scan_sub_chunk(const float (&rates)[kStates], int sub_chunk) {
    const auto half_row = [&](int half) {
      return storage_.values.at(thread_index(), sub_chunk * kSubChunkRows + half * kCore);
    };
    Pack<bf16, kCore> halves[2];
    Count<2>{}.each([&](int half) { halves[half] = load_pack<kCore>(half_row(half)); });
    const float skip = __ldg(op_.d + thread_index());
    Count<kTile / 4>{}.each([&](int quad) {
      const auto deltas = load_pack<4>(shared_.deltas[thread_index()] + 4 * quad);
      float y[4];
      Count<4>{}.each([&](int i) {
        const float* selected = shared_.b_and_c[sub_chunk * kSubChunkRows + 4 * quad + i];
        const float u = halves[i / 2][2 * quad + i % 2], delta_u = deltas[i] * u;
        y[i] = skip * u;
        if constexpr (!Outputs) delta_sum_ += deltas[i];
        Count<kStates / 4>{}.each([&](int group) {
          const auto b = load_pack<4>(selected + 4 * group), c = load_pack<4>(selected + kStates + 4 * group);
          Count<4>{}.each([&](int j) {
            float& h = h_[4 * group + j];
            h = fmaf(fast_exp2(deltas[i] * rates[4 * group + j]), h, delta_u * b[j]);
            y[i] += c[j] * h;
          });
        });
      });
      Count<2>{}.each([&](int half) { halves[half].pairs[quad] = bf16_pair(y[2 * half], y[2 * half + 1]); });
    });
    if constexpr (Outputs) {
      Count<2>{}.each([&](int half) { store_pack(half_row(half), halves[half]); });
      __syncwarp();
    }
  }

  const Operation& op_;
  const Prepared& prepared_;
  BlockStorage<F>& storage_;
  Shared& shared_;
  int warp_;
  float h_[kStates] = {};
  float delta_sum_ = 0;
  bool has_restarted_ = false;
};

// Calls body.operator()<Mixer> if there is one for these sizes.
void with_mixer(const FusedScanBlock& op, const auto& body) {
  if (op.rank > kMostFusedRank) return;
  if (op.projections.width == 64) body.template operator()<Mamba1<64>>();
  if (op.projections.width == 128) body.template operator()<Mamba1<128>>();
  if (op.projections.width == 256) body.template operator()<Mamba1<256>>();
}

}  // namespace

ScheduleRule schedule_rule(const FusedScanBlock& op) {
  ScheduleRule rule;
  with_mixer(op, [&]<class Mixer>() { rule = rule_for<Mixer>(); });
  return rule;
}

void run(const FusedScanBlock& op, const Launch& launch) {
  const int channels = 2 * op.projections.width;
  Arranger arranger(op.projections, launch);
  const ArrangedWeight selection = arranger.add({op.x_weight, op.rank, channels, channels, 1});
  arranger.add({op.x_weight + op.rank * channels, 2 * kStates, channels, channels, 1},
               (kSelectionFragments - 1) * kTile);
  const ScanOperation all{op, selection, arranger.add({op.dt_weight, channels, op.rank, 1, channels})};
  with_mixer(op, [&]<class Mixer>() { run_passes<Mixer>(all, channels, arranger, launch); });
}

}  // namespace dnamamba::kernels::cuda
