// A block's step is three short kernels, so that one sequence's weights and states are shared out among many
// multiprocessors. On Hopper each is launched while the one before still runs.
#include "kernels/device/lane_sums.cuh"
#include "kernels/step/blocks.hpp"
#include "kernels/step/pick.hpp"
#include "kernels/step/ssd.hpp"

namespace dnamamba::kernels::cuda {
namespace {

// No kernel may touch what others write before this.
DNAMAMBA_INLINE void await_turn() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

template <class Operation>
void start_early(void (*kernel)(Operation), int64_t blocks, int threads, const Launch& launch, const Operation& op) {
  constexpr int kHopper = 90;
  cudaFuncAttributes built{};
  check(cudaFuncGetAttributes(&built, kernel));
  cudaLaunchAttribute early{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{blocks_for(blocks, 1),
                                  static_cast<unsigned>(threads),
                                  0,
                                  static_cast<cudaStream_t>(launch.stream),
                                  &early,
                                  built.ptxVersion >= kHopper ? 1U : 0U};
  check(cudaLaunchKernelEx(&config, kernel, op));
}

constexpr int kStepWarps = 4;

// Adds a value over the lanes that differ only in the bits up to `most`.
DNAMAMBA_INLINE float add_lanes(float value, int most) {
#pragma unroll
  for (int distance = most; distance > 0; distance /= 2) value += __shfl_xor_sync(kAllLanes, value, distance);
  return value;
}

// A warp multiplies so many rows by so many sequences. Each sum has the same order in a tile of any shape.
template <class Projection, int TileRows, int Sequences>
__global__ void __launch_bounds__(kStepWarps* kWarp) project_step(const __grid_constant__ Projection op) {
  constexpr int kSequenceLanes = kWarp / Sequences, kLanesOfSum = kSequenceLanes / TileRows;
  const int lane = static_cast<int>(threadIdx.x) % kWarp, columns = op.columns();
  const int row_tiles = (op.rows() + TileRows - 1) / TileRows;
  const int tile = static_cast<int>(blockIdx.x * kStepWarps + threadIdx.x / kWarp);
  const int first_row = tile % row_tiles * TileRows, first_sequence = tile / row_tiles * Sequences;
  const int last_sequence = static_cast<int>(op.projections.sequences) - 1;
  const float *weights[TileRows], *x[Sequences];
#pragma unroll
  for (int r = 0; r < TileRows; ++r)
    weights[r] = op.matrix() + int64_t{min(first_row + r, op.rows() - 1)} * columns + lane;
#pragma unroll
  for (int s = 0; s < Sequences; ++s) x[s] = op.x(min(first_sequence + s, last_sequence)) + lane;
  await_turn();

  float sums[TileRows][Sequences] = {}, squares[Sequences] = {};
  const auto add_columns = [&](int first, [[maybe_unused]] auto count) {
#pragma unroll
    for (int i = 0; i < decltype(count)::value * Sequences; ++i) {
      const int j = first + i / Sequences * kWarp, s = i % Sequences;
      squares[s] = fmaf(x[s][j], x[s][j], squares[s]);
#pragma unroll
      for (int r = 0; r < TileRows; ++r) sums[r][s] = fmaf(weights[r][j], x[s][j], sums[r][s]);
    }
  };
  constexpr int kAtOnce = 4;
  int first = 0;
  DNAMAMBA_ROLLED
  for (; first + kAtOnce * kWarp <= columns; first += kAtOnce * kWarp)
    add_columns(first, std::integral_constant<int, kAtOnce>());
  DNAMAMBA_ROLLED
  for (; first + lane < columns; first += kWarp) add_columns(first, std::integral_constant<int, 1>());

  float by_row[TileRows];
#pragma unroll
  for (int r = 0; r < TileRows; ++r) by_row[r] = transposing_sum<Sequences, kSequenceLanes>(sums[r]);
  const float sum = add_lanes(transposing_sum<TileRows, kLanesOfSum>(by_row), kLanesOfSum / 2);
  const float square = add_lanes(transposing_sum<Sequences, kSequenceLanes>(squares), kSequenceLanes / 2);
  const int row = first_row + lane % kSequenceLanes / kLanesOfSum, sequence = first_sequence + lane / kSequenceLanes;
  if (lane % kLanesOfSum == 0 && row < op.rows() && sequence <= last_sequence) op.done(sequence, row, 1, &sum, square);
}

template <int TileRows, int Sequences, class Projection>
void project_in_tiles(const Projection& op, const Launch& launch) {
  const int64_t tiles = ceil_div(op.rows(), TileRows) * ceil_div(op.projections.sequences, Sequences);
  start_early(project_step<Projection, TileRows, Sequences>, ceil_div(tiles, kStepWarps), kStepWarps * kWarp, launch,
              op);
}

// A few sequences wait on the length of a warp's work, and many on the total.
template <class Projection>
void project(const Projection& op, const Launch& launch) {
  constexpr int64_t kFew = 8;
  op.projections.sequences <= kFew ? project_in_tiles<1, 1>(op, launch) : project_in_tiles<8, 4>(op, launch);
}

template <class Step>
__global__ void __launch_bounds__(kTeamThreads) mix_step(const __grid_constant__ Step op) {
  await_turn();
  mix(op, blockIdx.x);
}

__global__ void __launch_bounds__(kTile* kRowLanes) mamba2_step(const __grid_constant__ SsdStep op) {
  const unsigned parts = op.sizes.channels() / kTile;
  await_turn();
  SsdStepper(op, blockIdx.x / parts).mamba2(static_cast<int>(blockIdx.x % parts) * kTile, kTile);
}

__global__ void __launch_bounds__(kTeamThreads) pick_step(const __grid_constant__ PickStep op) { pick(op, blockIdx.x); }

template <class Step>
void run_mixer(const Step& op, const Launch& launch) {
  const int64_t sequences = op.projections.sequences;
  if constexpr (std::is_same_v<Step, SsdStep>) {
    if (op.sizes.rule == Rule::mamba2)
      return start_early(mamba2_step, sequences * op.sizes.channels() / kTile, kTile * kRowLanes, launch, op);
  }
  start_early(mix_step<Step>, sequences, kTeamThreads, launch, op);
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
void run(const PickStep& op, const Launch& launch) { start(pick_step, op.sequences, kTeamThreads, 0, launch, op); }

}  // namespace dnamamba::kernels::cuda
