// One position of each of many sequences, for generation. Each operation is a whole block, from its
// norm to its add. Arrays are dense fp32, states are updated in place, and nothing is allocated, so a run of
// steps can be recorded as a CUDA graph. Weights and states are laid out as for the kernels of whole sequences.
#pragma once

#include "kernels/gemm.hpp"
#include "kernels/ssd.hpp"

namespace dnamamba::kernels {

// residual += out_proj·mixer(in_proj·rms(residual))
struct StepProjections {
  int64_t sequences = 0;
  int width = 0, projected = 0, mixed = 0;
  float* residual = nullptr;           // [sequences, width]
  const float* in_proj = nullptr;      // [projected, width]
  const float* out_proj = nullptr;     // [width, mixed]
  PackedWeight in_packed, out_packed;  // a CPU takes these instead if they are rounded, as they are half the size
  float* scratch = nullptr;            // [sequences, scratch_floats]
  int64_t scratch_floats = 0;          // own_floats() and the operation's extra_floats(), padded to 16

  [[nodiscard]] DNAMAMBA_SHARED int64_t own_floats() const { return int64_t{projected} + mixed + 1; }
};

// The convolution of the first `channels` projected values.
struct StepConv {
  int channels = 0;
  const float* parameters = nullptr;
  float* conv_states = nullptr;
};

// Mamba-1: see selective_scan.hpp.
struct ScanStep {
  StepProjections projections;
  StepConv conv;
  int states = 0, rank = 0;
  const float *x_proj = nullptr, *dt_weight = nullptr, *dt_bias = nullptr, *a = nullptr, *d = nullptr;
  float* state = nullptr;

  [[nodiscard]] int64_t extra_floats() const { return rank + 2 * states; }
};

// Where each of SsdRows starts among the projected values.
struct SsdColumns {
  int q = 0, k = 0, v = 0, z = 0, steps = 0, turns = 0;
};

// See ssd.hpp. Mamba-2's includes the norm after the gate.
struct SsdStep {
  StepProjections projections;
  StepConv conv;
  SsdSizes sizes;
  SsdParameters parameters;
  SsdColumns columns;
  float* state = nullptr;
  float *last_v = nullptr, *last_k = nullptr;  // [sequences, H, R, P or N], for Mamba-3

  [[nodiscard]] int64_t extra_floats() const {
    return int64_t{sizes.heads} * (sizes.rank * (2 * sizes.states + 2 * sizes.head_size + 2) + sizes.states + 4);
  }
};

// SwiGLU.
struct MlpStep {
  StepProjections projections;

  [[nodiscard]] static int64_t extra_floats() { return 0; }
};

// Attends to the last `capacity` positions. The KV cache is a ring buffer, as the keys hold any positional encoding.
struct AttentionStep {
  StepProjections projections;
  int heads = 0, capacity = 0;
  float* cache = nullptr;              // [sequences, 2, heads, capacity, head size]
  int64_t* seen = nullptr;             // [sequences]: positions so far
  const float* frequencies = nullptr;  // [head size / 2], for rotary positions

  [[nodiscard]] int64_t extra_floats() const { return int64_t{heads} * (capacity + 2); }
};

inline constexpr int kBaseChoices = 4;
inline constexpr uint8_t kNoChoice = 0xff;  // where a logit is not finite

// Draws each sequence's next base, and replaces its residual by that base's embedding.
struct PickStep {
  int64_t sequences = 0;
  int width = 0;
  float* residual = nullptr;
  const float* head = nullptr;        // [4, width], with the final norm's weight
  const float* embeddings = nullptr;  // [4, width]
  float temperature = 1;              // 0 takes the likeliest
  int top_k = kBaseChoices;
  const float* draws = nullptr;  // [sequences], uniform in [0, 1]
  uint8_t* choices = nullptr;    // [sequences]
};

namespace cpu {
void run(const ScanStep& op, const Launch& launch);
void run(const SsdStep& op, const Launch& launch);
void run(const MlpStep& op, const Launch& launch);
void run(const AttentionStep& op, const Launch& launch);
void run(const PickStep& op, const Launch& launch);
}  // namespace cpu

namespace cuda {
void run(const ScanStep& op, const Launch& launch);
void run(const SsdStep& op, const Launch& launch);
void run(const MlpStep& op, const Launch& launch);
void run(const AttentionStep& op, const Launch& launch);
void run(const PickStep& op, const Launch& launch);
}  // namespace cuda

}  // namespace dnamamba::kernels
