// The backward pass of the convolution and of x's GEMM. With p the convolution before its SiLU, and g = d_u·silu′(p):
//
//   x = normed·weightᵀ    d_x[t] = Σ_k taps[k]·g[t+3−k]    d_taps[k] = Σ_t g[t]·x[t−3+k]    d_weight = d_xᵀ·normed
//
// A block takes 64 channels, as the rows of its fragments. Their columns are four runs of sub-chunks, one for each lane
// of a row, so a lane has whole sub-chunks and needs nothing from its neighbours. It goes from right to left, and
// begins with a halo: the sub-chunk after its run, whose first three g its d_x needs.
#include "kernels/projection.hpp"
#include "kernels/tile/shared_tile.cuh"

namespace dnamamba::kernels::cuda {
namespace {

constexpr int kRuns = 4, kWarps = kChunkRows / kTile, kThreads = kWarps * kWarp, kResidentBlocks = 2;
constexpr int kKFragments = kMostRecomputedWidth / kTile, kPanels = kMostRecomputedWidth / kChunkRows;
// A fragment has four positions of each run. This one, after those of the sub-chunk, has the four before it.
constexpr int kHalo = kSubChunkRows / kOwnColumns;

using Channels = SharedTile<kHalo, kWarps, /*Swizzled=*/true>;

struct Partials {
  float *d_parameters, *d_weight;  // for each block along the rows
};

class ConvBackwardPass {
  static constexpr int kRoundsAtOnce = kThreads / kRuns;

 public:
  // The copies of d_u follow this in shared memory.
  struct Storage {
    SharedTile<kHalo + 1, kKFragments, /*Swizzled=*/true> normed[2];
    Channels d_x;
    int4 sub_chunks[2 * kRoundsAtOnce][kRuns];
  };

  DNAMAMBA_INLINE ConvBackwardPass(const FusedConvBackward& op, int rounds, Storage& storage)
      : op_(op),
        in_(op.conv.in),
        storage_(storage),
        rounds_(rounds),
        warp_(warp_index()),
        // Channels with copies take longer, so the blocks of one multiprocessor should not all have those.
        first_channel_(static_cast<int>((blockIdx.x + blockIdx.y) % gridDim.x) * kChunkRows),
        copies_(first_channel_ < in_.channels - op.copied_channels ? 1 : op.copies) {
    Count<kKFragments>{}.each([&](int k) {
      weights_[k] = Op(map(
          [&](int channel, int column) {
            return channel < in_.channels && column < op.width ? op.weight[channel * op.width + column] : 0;
          },
          channels(), column_index() + k * kTile));
    });
    Count<kConvRows>{}.each([&](int k) {
      half_filter_[k] = map(
          [&](int channel) { return channel < in_.channels ? 0.5F * in_.parameters[k * in_.channels + channel] : 0; },
          channels());
    });
  }

  DNAMAMBA_INLINE void run(const Partials& partials) {
    look_up_from(0);
    __syncthreads();
    request(0);
    take<false>(0);
    DNAMAMBA_ROLLED
    for (int round = 1; round <= rounds_; ++round) take<true>(round);
    __syncthreads();
    store_d_x(rounds_);
    await_products(d_weight_);
    store_sums(partials);
  }

 private:
  [[nodiscard]] DNAMAMBA_INLINE RowIndex channels() const { return row_index() + (first_channel_ + warp_ * kTile); }
  [[nodiscard]] DNAMAMBA_INLINE Channels& d_u(int copy) const {
    return reinterpret_cast<Channels*>(&storage_ + 1)[copy];
  }

  // A look-up waits on memory twice, so each thread makes one.
  DNAMAMBA_INLINE void look_up_from(int first_round) const {
    const int round = first_round + thread_index() / kRuns, run = thread_index() % kRuns;
    const int64_t index = (int64_t{blockIdx.y} * kRuns + run + 1) * rounds_ - round;
    const SubChunk own = round <= rounds_ && index < in_.packing.sub_chunks ? in_.packing.sub_chunk(index) : SubChunk{};
    storage_.sub_chunks[round % (2 * kRoundsAtOnce)][run] = {static_cast<int>(own.sequence), static_cast<int>(own.row),
                                                             static_cast<int>(own.position),
                                                             static_cast<int>(own.rest)};
  }

  struct Place {
    int sequence, row, position, rest;
  };

  [[nodiscard]] DNAMAMBA_INLINE Place place_of(int round, int run) const {
    const int4 own = storage_.sub_chunks[round & (2 * kRoundsAtOnce - 1)][run];
    return {own.x, own.y, own.z, own.w};
  }

  // To or from memory, a warp moves one run's rows: 64 columns of a fragment's four positions at a time.
  static DNAMAMBA_INLINE int moved_position() { return lane() / kCore; }
  static DNAMAMBA_INLINE int moved_column() { return lane() % kCore * kCore; }
  [[nodiscard]] DNAMAMBA_INLINE bf16* moved_word(auto& tile, int fragment, int panel = 0) const {
    const int row = 2 * warp_ + moved_position() % 2 + moved_position() / 2 * kCore;
    const int panel_rows = tile.kPanelBytes / tile.kCoreBytes;
    return tile.at(row, moved_column()) + (panel * panel_rows + fragment * kTile) * kChunkRows;
  }

  DNAMAMBA_INLINE void request(int round) const {
    const Place own = place_of(round, warp_);
    const int row = own.row + moved_position(), rest = own.rest - moved_position();
    const Strided<const bf16> normed(static_cast<const bf16*>(op_.normed) + int64_t{row} * op_.width + moved_column(),
                                     op_.width);
    Count<(kHalo + 1) * kPanels>{}.each([&](int i) {
      const int fragment = i / kPanels, panel = i % kPanels,
                position = (fragment < kHalo ? fragment : -1) * kOwnColumns;
      begin_copy(
          moved_word(storage_.normed[round % 2], fragment, panel), normed + position + panel * kChunkRows,
          (position < 0 ? own.position > 0 : position < rest) && panel * kChunkRows + moved_column() < op_.width);
    });

    const bool is_copied = copies_ > 1;
    const int first = is_copied ? (first_channel_ - in_.channels + op_.copied_channels) * copies_ : first_channel_;
    const Strided<const bf16> from(is_copied ? op_.d_copies : op_.conv.d_u, row, first + moved_column());
    const int present = first_channel_ + moved_column() < in_.channels ? rest : 0;
    Count<kMostGradientCopies>{}.each([&](int copy) {
      if (copy >= copies_) return;
      Count<kHalo>{}.each([&](int i) {
        begin_copy(moved_word(d_u(copy), i), from + i * kOwnColumns + copy * kChunkRows, i * kOwnColumns < present);
      });
    });
  }

  DNAMAMBA_INLINE void store_d_x(int round) const {
    const Place own = place_of(round, warp_);
    const Strided<bf16> to(op_.conv.d_x, own.row + moved_position(), first_channel_ + moved_column());
    const int present = first_channel_ + moved_column() < in_.channels ? own.rest - moved_position() : 0;
    Count<kHalo>{}.each([&](int i) {
      const auto word = load_pack<kCore>(moved_word(storage_.d_x, i));
      if (i * kOwnColumns < present) store_pack(to + i * kOwnColumns, word);
    });
  }

  // An mma with the identity transposes, widens and adds the copies of d_u in the fewest instructions.
  DNAMAMBA_INLINE void add_d_u(ChunkFragments& to) const {
    const Op ones(identity());
    Count<kMostGradientCopies>{}.each([&](int copy) {
      if (copy == 0 || copy < copies_)
        Count<kHalo>{}.each([&](int i) { add_dots(to[i], ones, d_u(copy).get(i, warp_)); });
    });
  }

  static DNAMAMBA_INLINE float& at(auto& fragments, int r, int position) {
    return fragments[position / kOwnColumns].at[r][position % kOwnColumns];
  }

  // Round 0 is the halo, and only leaves its first three g.
  template <bool IsOwn>
  DNAMAMBA_INLINE void take(int round) {
    if ((round + 1) % kRoundsAtOnce == 0) look_up_from(round + 1);
    end_copies();
    publish_shared_tiles();
    const auto& normed = storage_.normed[round % 2];
    const Place own = place_of(round, lane_column());
    MmaFragment x[kHalo + 1] = {};
    ChunkFragments g = {};
    add_d_u(g);
    begin_product<Over::columns>(weights_, normed, x);
    if (round > 1) store_d_x(round - 1);
    // Every warp must be done with d_u, d_x and the last round's normed rows, as all are written next.
    await_products<1>(d_weight_);
    __syncthreads();
    if (round < rounds_) request(round + 1);
    await_products(x);

    MmaFragment& before = x[kHalo];
    if (in_.conv_state_in != nullptr && own.position == 0 && own.rest > 0) begin_from_state(own, before);
    ChunkFragments d_x;
    Count<kOwnRows>{}.each([&](int r) {
      const auto window = [&](int t) { return t < 0 ? before.at[r][kOwnColumns + t] : at(x, r, t); };
      float later[kConvStateRows];
      Count<kConvStateRows>{}.each([&](int t) { later[t] = own.rest > kSubChunkRows ? reaching_back_[r][t] : 0; });
      Count<kSubChunkRows>{}.each([&](int i) {
        const int t = kSubChunkRows - 1 - i;
        float half = half_filter_[kTaps].at[r][0];
        Count<kTaps>{}.each([&](int k) { half += half_filter_[k].at[r][0] * window(t - kConvStateRows + k); });
        // This g is twice the true one, which suits the halved taps.
        const float tanh = fast_tanh(half);
        float& own_g = at(g, r, t);
        own_g += own_g * (half * (1 - tanh * tanh) + tanh);
        if constexpr (!IsOwn) return;
        Count<kTaps>{}.each([&](int k) { d_filter_[k].at[r][0] += own_g * window(t - kConvStateRows + k); });
        d_filter_[kTaps].at[r][0] += own_g;
        at(d_x, r, t) = half_filter_[kConvStateRows].at[r][0] * own_g;
        Count<kConvStateRows>{}.each([&](int k) {
          const int next = t + kConvStateRows - k;
          at(d_x, r, t) +=
              half_filter_[k].at[r][0] * (next < kSubChunkRows ? at(g, r, next) : later[next - kSubChunkRows]);
        });
      });
      Count<kConvStateRows>{}.each([&](int t) { reaching_back_[r][t] = at(g, r, t); });
    });
    if constexpr (!IsOwn) return;

    if (op_.conv.d_conv_state_out != nullptr && own.rest > 0 && own.rest < kConvReach) add_from_state(own, d_x);
    if (op_.conv.d_conv_state_in != nullptr && own.position == 0 && own.rest > 0) leave_to_state(own);
    __syncwarp();
    Op rounded[kHalo];
    Count<kHalo>{}.each([&](int i) {
      rounded[i] = Op(d_x[i]);
      storage_.d_x.put(i, warp_, rounded[i].transposed());
    });
    begin_product<Over::rows>(rounded, normed, d_weight_);
  }

  // Calls body(r, the channel's first value in that slot), if there is one.
  template <class Float>
  DNAMAMBA_INLINE void each_channel(Float* slot, const auto& body) const {
    Count<kOwnRows>{}.each([&](int r) {
      if (slot != nullptr && channels().at[r][0] < in_.channels) body(r, slot + channels().at[r][0]);
    });
  }

  DNAMAMBA_INLINE void begin_from_state(const Place& own, MmaFragment& before) const {
    each_channel(in_.packing.slot_in(in_.conv_state_in, own.sequence, in_.conv_state_size()),
                 [&](int r, const float* state) {
                   Count<kConvStateRows>{}.each([&](int t) { before.at[r][1 + t] = state[t * in_.channels]; });
                 });
  }

  [[nodiscard]] DNAMAMBA_INLINE const float* d_state_out(const Place& own) const {
    if (op_.conv.d_conv_state_out == nullptr) return nullptr;
    return in_.packing.slot_out(op_.conv.d_conv_state_out, own.sequence, in_.conv_state_size());
  }

  DNAMAMBA_INLINE void add_from_state(const Place& own, ChunkFragments& d_x) const {
    each_channel(d_state_out(own), [&](int r, const float* d_state) {
      Count<kConvStateRows>{}.each([&](int i) {
        const float value = d_state[i * in_.channels];
        Count<kSubChunkRows>{}.each([&](int t) { at(d_x, r, t) += t == own.rest - kConvStateRows + i ? value : 0; });
      });
    });
  }

  // A sequence shorter than the state passes some of it on.
  DNAMAMBA_INLINE void leave_to_state(const Place& own) const {
    const float* passed = d_state_out(own);
    each_channel(
        in_.packing.slot_in(op_.conv.d_conv_state_in, own.sequence, in_.conv_state_size()), [&](int r, float* d_state) {
          Count<kConvStateRows>{}.each([&](int t) {
            float sum =
                passed != nullptr && t >= own.rest ? passed[(t - own.rest) * in_.channels + channels().at[r][0]] : 0;
            Count<kConvStateRows>{}.each([&](int k) {
              if (k <= t) sum += half_filter_[k].at[r][0] * reaching_back_[r][t - k];
            });
            d_state[t * in_.channels] = sum;
          });
        });
  }

  DNAMAMBA_INLINE void store_sums(const Partials& partials) const {
    Count<kConvRows>{}.each([&](int k) {
      const PerRow sums = map([](float own) { return 0.5F * add_lane(add_lane(own, 1), 2); }, d_filter_[k]);
      each_channel(partials.d_parameters + (blockIdx.y * kConvRows + k) * in_.channels, [&](int r, float* to) {
        if (lane_column() == 0) *to = sums.at[r][0];
      });
    });
    Count<kKFragments * kOwnRows * kOwnColumns>{}.each([&](int i) {
      const int k = i / (kOwnRows * kOwnColumns), r = i / kOwnColumns % kOwnRows, c = i % kOwnColumns;
      const int channel = channels().at[r][0], column = k * kTile + column_index().at[0][c];
      if (channel < in_.channels && column < op_.width)
        partials.d_weight[(blockIdx.y * in_.channels + channel) * op_.width + column] = d_weight_[k].at[r][c];
    });
  }

  const FusedConvBackward& op_;
  const ConvInputs& in_;
  Storage& storage_;
  int rounds_, warp_, first_channel_, copies_;
  Op weights_[kKFragments];
  PerRow half_filter_[kConvRows], d_filter_[kConvRows] = {};
  float reaching_back_[kOwnRows][kConvStateRows] = {};  // the first g of the last round
  MmaFragment d_weight_[kKFragments] = {};
};

__global__ void __launch_bounds__(kThreads, kResidentBlocks)
    conv_and_weight_backward(const __grid_constant__ FusedConvBackward op, int rounds, Partials partials) {
  extern __shared__ __align__(1024) unsigned char conv_memory[];
  ConvBackwardPass(op, rounds, *reinterpret_cast<ConvBackwardPass::Storage*>(conv_memory)).run(partials);
}

}  // namespace

void run(const FusedConvBackward& op, const Launch& launch) {
  static_assert(sizeof(ConvBackwardPass::Storage) + kMostGradientCopies * sizeof(Channels) <= size_t{99} * 1024,
                "it must fit the smallest card");
  constexpr int64_t kLeastRounds = 4;
  const ConvInputs& in = op.conv.in;
  check_row_count(in.packing.rows + kSubChunkRows);
  const unsigned groups = blocks_for(in.channels, kChunkRows);
  const int64_t most_runs =
      kRuns * std::max<int64_t>(1, kResidentBlocks * device_attribute(cudaDevAttrMultiProcessorCount) / groups);
  const int64_t rounds = std::max(kLeastRounds, ceil_div(in.packing.sub_chunks, most_runs));
  const unsigned parts = blocks_for(in.packing.sub_chunks, kRuns * rounds);
  const int64_t parameters = int64_t{kConvRows} * in.channels, weights = int64_t{in.channels} * op.width;
  const Partials partials{launch.scratch(parts * parameters), launch.scratch(parts * weights)};
  start(conv_and_weight_backward,
        Grid{dim3(groups, parts), kThreads,
             static_cast<int64_t>(sizeof(ConvBackwardPass::Storage) + op.copies * sizeof(Channels))},
        launch, op, static_cast<int>(rounds), partials);
  sum_rows(partials.d_parameters, parts, parameters, op.conv.d_parameters, launch);
  sum_rows(partials.d_weight, parts, weights, op.d_weight, launch);
}

}  // namespace dnamamba::kernels::cuda
