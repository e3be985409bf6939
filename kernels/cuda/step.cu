// A block's step is three short kernels, so that one sequence's weights and states are shared out among many
// multiprocessors. On Hopper each is launched while the one before still runs.
#include "kernels/cuda/mamba_step.cuh"
#include "kernels/step/blocks.hpp"
#include "kernels/step/pick.hpp"
#include "kernels/step/ssd.hpp"
#include "kernels/tile/fragment.hpp"

namespace dnamamba::kernels::cuda {
namespace {

constexpr int kTileWarps = kFragmentFloats / kWarp;

// A fragment of up to 16 rows of floats, with zeros past their ends.
template <bool Aligned>
DNAMAMBA_INLINE MmaFragment load_tile(const auto& row_at, int rows, int columns, int fragment) {
  const int first = fragment * kTile + kOwnColumns * lane_column();
  MmaFragment x{};
  Count<kOwnRows>{}.each([&](int r) {
    const int row = row_index().at[r][0];
    if (row >= rows || first >= columns) return;
    const float* from = row_at(row) + first;
    Pack<float, kOwnColumns> four{};
    if constexpr (Aligned) four = load_pack<kOwnColumns>(from);
    Count<kOwnColumns>{}.each([&](int c) { x.at[r][c] = Aligned || first + c >= columns ? four[c] : from[c]; });
  });
  return x;
}

// A block takes 16 rows for so many tiles of 16 sequences, and its warps share out the columns. So a sum's order is the
// same in a batch of any size.
template <class Projection, bool Aligned, int Tiles>
__global__ void __launch_bounds__(kFragmentFloats, 2) project_step(const __grid_constant__ Projection op) {
  constexpr int kAtOnce = std::is_same_v<Projection, StepOut> ? 2 : 1;
  __shared__ __align__(16) float parts[kTileWarps][Tiles * kTile][kTile + kOwnColumns];  // squares follow the sums
  const int warp = static_cast<int>(threadIdx.x) / kWarp, columns = op.columns();
  const int first_row = static_cast<int>(blockIdx.y) * kTile, rows = op.rows() - first_row;
  const int64_t first_sequence = int64_t{blockIdx.x} * Tiles * kTile;
  const int sequences = static_cast<int>(op.projections.sequences - first_sequence);
  const Count<Tiles> tiles{};
  Operand<kExact> weights[kAtOnce];
  const auto load_weights = [&](int first) {
    Count<kAtOnce>{}.each([&](int i) {
      weights[i] = Operand<kExact>(load_tile<Aligned>(
          [&](int row) { return op.matrix() + int64_t{first_row + row} * columns; }, rows, columns, first + i));
    });
  };
  load_weights(warp * kAtOnce);
  await_turn();

  const int own_row = static_cast<int>(threadIdx.x) % kTile, row = first_row + own_row;
  const auto each_own_sequence = [&](const auto& body) {
    tiles.each([&](int tile) {
      const int own = tile * kTile + static_cast<int>(threadIdx.x) / kTile;
      if (own_row < rows && own < sequences) body(tile, own);
    });
  };
  const bool combines = row < op.combined_rows();
  typename Projection::Earlier earlier[Tiles] = {};
  if (combines) each_own_sequence([&](int tile, int own) { earlier[tile] = op.read(first_sequence + own, row); });

  MmaFragment sums[Tiles] = {};
  RowDots squares[Tiles];
  DNAMAMBA_ROLLED
  for (int first = warp * kAtOnce; first * kTile < columns; first += kTileWarps * kAtOnce) {
    MmaFragment x[Tiles * kAtOnce];
    Count<Tiles * kAtOnce>{}.each([&](int i) {
      const int skipped = i / kAtOnce * kTile;
      x[i] = load_tile<Aligned>([&](int s) { return op.x(first_sequence + skipped + s); }, sequences - skipped, columns,
                                first + i % kAtOnce);
    });
    if (first >= kTileWarps * kAtOnce) load_weights(first);
    Count<Tiles * kAtOnce>{}.each([&](int i) {
      squares[i / kAtOnce].add(x[i], x[i]);
      sums[i / kAtOnce] += dots(Operand<kExact>(x[i]), weights[i % kAtOnce]);
    });
  }
  Count<Tiles * kOwnRows>{}.each([&](int i) {
    const int tile = i / kOwnRows, r = i % kOwnRows;
    float* to = parts[warp][tile * kTile + row_index().at[r][0]];
    Count<kOwnColumns>{}.each([&](int c) { to[column_index().at[0][c]] = sums[tile].at[r][c]; });
    to[kTile + lane_column()] = squares[tile].lanes_part().at[r][0];
  });
  __syncthreads();

  each_own_sequence([&](int tile, int own) {
    float sum = 0, square = 0;
    for (const auto& part : parts) {
      const auto four = load_pack<kOwnColumns>(part[own] + kTile);
      sum += part[own][own_row];
      square += (four[0] + four[1]) + (four[2] + four[3]);
    }
    const float value = __fmul_rn(op.scale(square), sum);
    op.out(first_sequence + own)[row] = combines ? op.combine(first_sequence + own, row, earlier[tile], value) : value;
  });
}

// With few sequences the time is one block's latency, so blocks are small. With many it follows the number of blocks.
template <class Projection>
void project(const Projection& op, const Launch& launch) {
  constexpr int kFew = 128, kTilesOfMany = std::is_same_v<Projection, StepOut> ? 2 : 3;
  const bool is_aligned =
      op.columns() % kOwnColumns == 0 && aligned(op.matrix(), sizeof(float4)) && aligned(op.x(0), sizeof(float4));
  const bool many = is_aligned && op.projections.sequences > kFew;
  const auto for_few = is_aligned ? project_step<Projection, true, 1> : project_step<Projection, false, 1>;
  const dim3 blocks(blocks_for(op.projections.sequences, many ? kTilesOfMany * kTile : kTile),
                    blocks_for(op.rows(), kTile));
  start(many ? project_step<Projection, true, kTilesOfMany> : for_few, early(blocks, kFragmentFloats), launch, op);
}

template <class Step>
__global__ void __launch_bounds__(kTeamThreads) mix_step(const __grid_constant__ Step op) {
  await_turn();
  mix(op, blockIdx.x);
}

// A warp takes a sequence.
__global__ void __launch_bounds__(kWarp) pick_step(const __grid_constant__ PickStep op) {
  float* residual = op.residual + int64_t{blockIdx.x} * op.width;
  await_turn();
  const float draw = op.draws[blockIdx.x];
  float squares = 0, logits[kBaseChoices] = {};
#pragma unroll 4
  for (int j = lane(); j < op.width; j += kWarp) {
    squares += residual[j] * residual[j];
    Count<kBaseChoices>{}.each([&](int i) { logits[i] += op.head[i * op.width + j] * residual[j]; });
  }
  const float scale = norm_scale(warp_sum(squares), op.width);
  for (float& logit : logits) logit = scale * warp_sum(logit);
  const uint8_t choice = choose(logits, op.temperature, op.top_k, draw);
  if (lane() == 0) op.choices[blockIdx.x] = choice;
#pragma unroll 4
  for (int j = lane(); j < op.width; j += kWarp)
    residual[j] = __ldg(op.embeddings + choice % kBaseChoices * op.width + j);
}

template <class Step>
void run_mixer(const Step& op, const Launch& launch) {
  if constexpr (std::is_same_v<Step, SsdStep>) {
    if (has_mamba_step(op)) return start_mamba_step(op, launch);
  }
  start(mix_step<Step>, early(blocks_for(op.projections.sequences, 1), kTeamThreads), launch, op);
}

template <class Step>
void run_block(const Step& op, const Launch& launch) {
  project(step_in(op), launch);
  run_mixer(op, launch);
  project(step_out(op), launch);
}

}  // namespace

void run(const ScanStep& op, const Launch& launch) { run_block(op, launch); }
void run(const SsdStep& op, const Launch& launch) { run_block(op, launch); }
void run(const MlpStep& op, const Launch& launch) { run_block(op, launch); }
void run(const AttentionStep& op, const Launch& launch) { run_block(op, launch); }
void run(const PickStep& op, const Launch& launch) {
  start(pick_step, early(blocks_for(op.sequences, 1), kWarp), launch, op);
}

}  // namespace dnamamba::kernels::cuda
