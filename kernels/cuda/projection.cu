#include "kernels/cuda/row_gemm.cuh"

namespace dnamamba::kernels::cuda {
namespace {

constexpr int kSubChunkQuads = kTile / kQuad;
constexpr int kLaneColumns = kHalves * kOwnColumns;
static_assert(kConvStateRows < kQuad);

// A convolution needs the rows before a warp's own, so its first quad only repeats the last of the warp before.
DNAMAMBA_SHARED int repeated_quads(const FusedInProjection& op) { return op.conv.channels > 0 ? 1 : 0; }

DNAMAMBA_INLINE void store_quad(const Rows& to, const Quad& quad, int column, const Sums& sums) {
  const Strided<bf16> rows(to, quad.first_row, column);
  Count<kQuad>{}.each([&](int t) {
    const auto &left = sums[t / 2][0].at[t % 2], &right = sums[t / 2][1].at[t % 2];
    const uint4 words{bf16_pair(left[0], left[1]), bf16_pair(left[2], left[3]), bf16_pair(right[0], right[1]),
                      bf16_pair(right[2], right[3])};
    if (t < quad.count) *reinterpret_cast<uint4*>(rows + t) = words;
  });
}

// A quad's place in its sequence.
struct QuadEnds {
  bool starts = false;
  const float* conv_state_in = nullptr;
  float* conv_state_out = nullptr;
  int count = 0;

  // Replaces four columns of x by u's. `filter` starts at the first of them.
  DNAMAMBA_INLINE void convolve(const float* filter, int channels, int column, MmaFragment& early,
                                MmaFragment& late) const {
    float x[kConvStateRows + kQuad][kOwnColumns];
    Count<kOwnColumns>{}.each([&](int c) {
      Count<kQuad>{}.each([&](int t) { x[kConvStateRows + t][c] = (t < 2 ? early : late).at[t % 2][c]; });
      Count<kConvStateRows>{}.each([&](int t) {
        const float before = __shfl_up_sync(kAllLanes, x[kQuad + t][c], kWarp / kWarpQuads);
        x[t][c] = starts ? 0 : before;
      });
    });
    if (conv_state_in != nullptr || conv_state_out != nullptr) pass_conv_states(channels, column, x);

    Pack<float, kOwnColumns> weights[kConvRows];
    Count<kConvRows>{}.each([&](int k) { weights[k] = load_pack<kOwnColumns>(filter + k * channels); });
    Count<kOwnColumns>{}.each([&](int c) {
      Count<kQuad>{}.each([&](int t) {
        float sum = weights[kTaps][c];
        Count<kTaps>{}.each([&](int k) { sum += weights[k][c] * x[t + k][c]; });
        (t < 2 ? early : late).at[t % 2][c] = sum;
      });
    });
    early = Silu<1>(early).value();
    late = Silu<1>(late).value();
  }

 private:
  DNAMAMBA_INLINE void pass_conv_states(int channels, int column,
                                        float (&x)[kConvStateRows + kQuad][kOwnColumns]) const {
    Count<kConvStateRows + kQuad>{}.each([&](int t) {
      Count<kOwnColumns>{}.each([&](int c) {
        if (t < kConvStateRows && conv_state_in != nullptr) x[t][c] = conv_state_in[t * channels + column + c];
        if (conv_state_out != nullptr && t >= count && t < count + kConvStateRows)
          conv_state_out[(t - count) * channels + column + c] = x[t][c];
      });
    });
  }
};

template <int KFragments>
__global__ void __launch_bounds__(kWarp* kGemmWarps<KFragments>, 1)
    project_in(const __grid_constant__ FusedInProjection op, int tasks) {
  extern __shared__ float4 shared[];
  const ConvInputs& conv = op.conv;
  auto* filters = reinterpret_cast<float*>(shared);
  // NOLINTNEXTLINE(bugprone-narrowing-conversions): a launch's sizes are small
  for (int i = threadIdx.x; i < kConvRows * conv.channels; i += blockDim.x) filters[i] = conv.parameters[i];
  const WeightStrip<KFragments> strip(op.weight, conv.channels + op.rest_columns, op.width, Spread::for_bf16,
                                      shared + kConvRows * conv.channels / 4);

  const int repeated = repeated_quads(op);
  for (int task = first_warp_task(); task < tasks; task += all_warps()) {
    const int64_t index = int64_t{task} * (kWarpQuads - repeated) + lane_row() - repeated;
    Quad quad{0, 0}, own{0, 0};
    QuadEnds ends;
    if (index >= 0 && index < conv.packing.sub_chunks * kSubChunkQuads) {
      const SubChunk sub_chunk = conv.packing.sub_chunk(index / kSubChunkQuads);
      const int skipped = static_cast<int>(index % kSubChunkQuads) * kQuad;
      const int64_t rest = sub_chunk.rest - skipped;
      quad = {static_cast<int>(sub_chunk.row) + skipped, static_cast<int>(rest < kQuad ? rest : kQuad)};
      if (lane_row() >= repeated) own = quad;
      ends = {.starts = sub_chunk.position + skipped == 0, .count = own.count};
      if (repeated > 0 && ends.starts)
        ends.conv_state_in = conv.packing.slot_in(conv.conv_state_in, sub_chunk.sequence, conv.conv_state_size());
      if (repeated > 0 && own.count > 0 && rest <= kQuad)
        ends.conv_state_out = conv.packing.slot_out(op.conv_state_out, sub_chunk.sequence, conv.conv_state_size());
    }
    Operand<1> held[kHalves][KFragments];
    hold_rows(op.residual, op.width, op.norm, quad, own, held);

    DNAMAMBA_ROLLED
    for (int group = strip.first_group; group < strip.end_group; ++group) {
      Sums sums = {};
      strip.multiply(held, group, sums);
      const int column = group * kFusedColumns + lane_column() * kLaneColumns;
      if (group * kFusedColumns >= conv.channels) {
        if (column - conv.channels < op.rest_columns) store_quad(op.rest, own, column - conv.channels, sums);
        continue;
      }
      if (conv.x.data != nullptr) store_quad(conv.x, own, column, sums);
      Count<kHalves>{}.each([&](int half) {
        const int first = column + half * kOwnColumns;
        ends.convolve(filters + first, conv.channels, first, sums[0][half], sums[1][half]);
      });
      store_quad(op.u, own, column, sums);
    }
  }
}

template <int KFragments>
__global__ void __launch_bounds__(kWarp* kGemmWarps<KFragments>, 1)
    project_out(const __grid_constant__ FusedOutProjection op, int tasks) {
  extern __shared__ float4 shared[];
  const WeightStrip<KFragments> strip(op.weight, op.width, op.channels, Spread::for_fp32, shared);
  for (int task = first_warp_task(); task < tasks; task += all_warps()) {
    const int first_row = (task * kWarpQuads + lane_row()) * kQuad;
    const Quad quad{first_row, static_cast<int>(op.rows) - first_row};
    const auto residual = [&](int half) { return View<float>{op.residual, op.width, quad.rows(half), {}}; };
    Operand<1> held[kHalves][KFragments];
    hold_rows(static_cast<const bf16*>(op.y), op.channels, op.norm, quad, quad, held);

    DNAMAMBA_ROLLED
    for (int group = strip.first_group; group < strip.end_group; ++group) {
      const auto each_fragment = [&](const auto& body) {
        Count<kHalves * kHalves>{}.each([&](int i) { body(i / kHalves, i % kHalves); });
      };
      Sums before, sums = {};
      each_fragment([&](int half, int i) { before[half][i] = load(residual(half), kHalves * group + i); });
      strip.multiply(held, group, sums);
      each_fragment(
          [&](int half, int i) { store(residual(half), kHalves * group + i, before[half][i] + sums[half][i]); });
    }
  }
}

// Calls body.operator()<KFragments> with enough fragments for that many values.
template <class Body>
void with_k_fragments(int size_k, int64_t rows, const Body& body) {
  constexpr int kMostFragments = kMostFusedK / kTile;
  check_row_count(rows);
  if (2 * size_k <= kMostFusedK) {
    body.template operator()<kMostFragments / 2>();
  } else {
    body.template operator()<kMostFragments>();
  }
}

}  // namespace

void run(const FusedInProjection& op, const Launch& launch) {
  const int64_t tasks = ceil_div(op.conv.packing.sub_chunks * kSubChunkQuads, kWarpQuads - repeated_quads(op));
  with_k_fragments(op.width, op.conv.packing.rows, [&]<int KFragments>() {
    start_gemm<KFragments>(project_in<KFragments>, op, op.conv.channels + op.rest_columns, tasks,
                           kConvRows * op.conv.channels, launch);
  });
}

void run(const FusedOutProjection& op, const Launch& launch) {
  with_k_fragments(op.channels, op.rows, [&]<int KFragments>() {
    start_gemm<KFragments>(project_out<KFragments>, op, op.width, ceil_div(op.rows, kWarpQuads * kQuad), 0, launch);
  });
}

}  // namespace dnamamba::kernels::cuda
