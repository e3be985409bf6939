// One position of Mamba-2 or Mamba-3 of kernels/ssd.hpp, in fp32, with the state updated in place. Four threads take a
// channel, 64 of its states at a time. Those are read while the projection still runs.
#include "kernels/cuda/mamba_step.cuh"
#include "kernels/step/buffers.hpp"

namespace dnamamba::kernels::cuda {
namespace {

constexpr int kRowLanes = 4, kQuads = 4, kStatesAtOnce = kQuads * kTile;
using Quad = Pack<float, 4>;

class Channel {
 public:
  // The block has that many channels, all of one head.
  DNAMAMBA_INLINE Channel(const SsdStep& op, int block_channels)
      : op_(op),
        sequence_(blockIdx.x / (op.sizes.channels() / block_channels)),
        channel_(static_cast<int>(blockIdx.x % (op.sizes.channels() / block_channels) * block_channels +
                                  threadIdx.x / kRowLanes)),
        head_(channel_ / op.sizes.head_size),
        buffers_(op.projections, sequence_),
        states_(op.state + sequence_ * op.sizes.state_size() + channel_ * op.sizes.states),
        dt_bias_(parameter(kDtBias)),
        skip_(parameter(kSkip)) {
    load_states(0);
  }

  DNAMAMBA_INLINE void mamba2() {
    const float rate = expf(parameter(kDecayLog));
    await_turn();
    const float *all = buffers_.projected, v = all[op_.columns.v + channel_], z = all[op_.columns.z + channel_];
    const float dt = column(kDt);
    float sum = 0;
    DNAMAMBA_ROLLED
    for (int first = 0; first < op_.sizes.states; first += kStatesAtOnce) {
      Quad k[kQuads] = {}, q[kQuads] = {};
      if (first > 0) load_states(first);
      each_quad(first, [&](int i, int n) {
        k[i] = load_pack<4>(all + op_.columns.k + n), q[i] = load_pack<4>(all + op_.columns.q + n);
      });
      const float delta = softplus(dt + dt_bias_), decay = expf(-delta * rate);
      each_quad(first, [&](int i, int n) { sum += write_and_read(i, n, decay, delta * v, k[i], q[i]); });
    }
    finish(sum, v, z);
  }

  // The block has a whole head. Its first four warps make q and k, and the next the rotations.
  DNAMAMBA_INLINE void mamba3() {
    __shared__ alignas(16) float sides[2][kStatesAtOnce], cos[kTile], sin[kTile];
    const int thread = static_cast<int>(threadIdx.x), side = thread / kStatesAtOnce, n = thread % kStatesAtOnce;
    float* last_k = op_.last_k + (sequence_ * op_.sizes.heads + head_) * kStatesAtOnce;
    float& kept_v = op_.last_v[sequence_ * op_.sizes.channels() + channel_];
    const float* keys = op_.parameters.keys + side % 2 * (1 + op_.sizes.heads) * kStatesAtOnce + n;
    const float last_v = kept_v, weight = keys[0], bias = keys[(1 + head_) * kStatesAtOnce];
    Quad earlier[kQuads] = {};
    each_quad(0, [&](int i, int first) { earlier[i] = load_pack<4>(last_k + first); });
    await_turn();

    const float *all = buffers_.projected, v = all[op_.columns.v + channel_], z = all[op_.columns.z + channel_];
    const float* from = all + (side == 0 ? op_.columns.q : op_.columns.k);
    const float own = side < 2 ? from[n] : all[op_.columns.turns + n % kTile], other = from[n ^ kWarp];
    const float mix = column(kMix), a = column(kRate), delta = softplus(column(kDt) + dt_bias_);
    if (side < 2) {
      sides[side][n] = own * norm_scale(warp_sum(own * own + other * other), op_.sizes.unpadded_states) * weight + bias;
    } else if (side == 2 && n < kTile) {
      sincospif(tanhf(own) * delta, &sin[n], &cos[n]);
    }
    const float decay = expf(-delta * fmaxf(a < 0 ? 1 / (1 - a) : 1 + a, kLeastDecayRate));
    const float late = delta * sigmoid(-mix) * last_v, written = delta * sigmoid(mix) * v;
    for (int i = 0; i < 4 * kQuads; ++i) h_[i / 4].values[i % 4] += late * earlier[i / 4][i % 4];
    __syncthreads();

    for (int j = 0; j < 4; ++j) {
      const float real = h_[0][j], imaginary = h_[1][j], c = cos[first_state() + j], s = sin[first_state() + j];
      h_[0].set(j, real * c + imaginary * s), h_[1].set(j, imaginary * c - real * s);
    }
    float sum = 0;
    each_quad(0, [&](int i, int first) {
      sum += write_and_read(i, first, decay, written, load_pack<4>(sides[1] + first), load_pack<4>(sides[0] + first));
    });
    finish(sum, v, z);
    if (side == 1) last_k[n] = sides[1][n];
    if (first_state() == 0) kept_v = v;
  }

 private:
  static DNAMAMBA_INLINE int first_state() { return static_cast<int>(threadIdx.x) % kRowLanes * 4; }

  [[nodiscard]] DNAMAMBA_INLINE float parameter(PerHead which) const {
    return op_.parameters.per_head[which * op_.sizes.heads + head_];
  }
  [[nodiscard]] DNAMAMBA_INLINE float column(StepColumn which) const {
    return buffers_.projected[op_.columns.steps + which * op_.sizes.heads + head_];
  }

  // Calls body(i, the first state of the thread's i-th quad).
  DNAMAMBA_INLINE void each_quad(int first, const auto& body) const {
#pragma unroll
    for (int i = 0; i < kQuads; ++i) {
      if (first + i * kTile < op_.sizes.states) body(i, first + i * kTile + first_state());
    }
  }

  DNAMAMBA_INLINE void load_states(int first) {
    each_quad(first, [&](int i, int n) { h_[i] = load_pack<4>(states_ + n); });
  }

  // h ← decay·h + written·k, and returns h·q.
  [[nodiscard]] DNAMAMBA_INLINE float write_and_read(int i, int n, float decay, float written, const Quad& k,
                                                     const Quad& q) const {
    Quad h{};
    for (int j = 0; j < 4; ++j) h.set(j, decay * h_[i][j] + written * k[j]);
    store_pack(states_ + n, h);
    return (h[0] * q[0] + h[1] * q[1]) + (h[2] * q[2] + h[3] * q[3]);
  }

  DNAMAMBA_INLINE void finish(float sum, float v, float z) const {
    const float y = (add_lane(add_lane(sum, 1), 2) + skip_ * v) * silu(z);
    if (first_state() == 0) buffers_.mixed[channel_] = y;
  }

  const SsdStep& op_;
  int64_t sequence_;
  int channel_, head_;
  StepBuffers buffers_;
  float* states_;
  float dt_bias_, skip_;
  Quad h_[kQuads] = {};
};

constexpr int kMamba2Channels = kTile, kMamba3Channels = 64;

__global__ void __launch_bounds__(kMamba2Channels* kRowLanes) mamba2_step(const __grid_constant__ SsdStep op) {
  Channel(op, kMamba2Channels).mamba2();
}

__global__ void __launch_bounds__(kMamba3Channels* kRowLanes) mamba3_step(const __grid_constant__ SsdStep op) {
  Channel(op, kMamba3Channels).mamba3();
}

}  // namespace

bool has_mamba_step(const SsdStep& op) {
  const SsdSizes& sizes = op.sizes;
  return sizes.rule == Rule::mamba2 ||
         (sizes.rule == Rule::mamba3 && op.parameters.mimo == nullptr && sizes.head_size == kMamba3Channels &&
          sizes.states == kStatesAtOnce && sizes.angles == kTile);
}

void start_mamba_step(const SsdStep& op, const Launch& launch) {
  const bool is_mamba2 = op.sizes.rule == Rule::mamba2;
  const int channels = is_mamba2 ? kMamba2Channels : kMamba3Channels;
  start(is_mamba2 ? mamba2_step : mamba3_step,
        early(blocks_for(op.projections.sequences * op.sizes.channels(), channels), channels * kRowLanes), launch, op);
}

}  // namespace dnamamba::kernels::cuda
