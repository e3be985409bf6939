// A sub-chunk is three small GEMMs for each head, with SIMD lanes across its channels. With g the state before it,
// w[t,s] the decay from position s to t, and the weights of kernels/ssd/mamba_weights.hpp:
//
//   y[t] = w[t,−1]·g·q[t] + Σ_{s<t} w[t,s]·lasting[s]·(q[t]·k[s])·v[s] + (own[t]·q[t]·k[t] + D)·v[t]
//   g ← w[last,−1]·g + Σ_s w[last,s]·lasting[s]·v[s]·k[s]ᵀ
//
// Mamba-3 rotates q and k by the sub-chunk's angles so far, and then the new state back by their total.
#if defined(DNAMAMBA_KERNELS_CPU_SUB_CHUNK_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef DNAMAMBA_KERNELS_CPU_SUB_CHUNK_INL
#undef DNAMAMBA_KERNELS_CPU_SUB_CHUNK_INL
#else
#define DNAMAMBA_KERNELS_CPU_SUB_CHUNK_INL
#endif

#include "kernels/device/row_buffer.hpp"
#include "kernels/device/simd_math-inl.hpp"
#include "kernels/rms_norm.hpp"
#include "kernels/ssd.hpp"

HWY_BEFORE_NAMESPACE();
namespace dnamamba::kernels::cpu::HWY_NAMESPACE {

// A tile is so many rows of two vectors, and stays in registers.
constexpr int kTileRows = kHasManyRegisters ? 8 : 4;
using Tile = Vec[kTileRows][2];
using SubChunkRows = float[kSubChunkRows][kGroupChannels];
using ByPosition = float[kSubChunkRows];
using Keys = float[kSubChunkRows][kMostHeadStates];

struct alignas(64) PerPosition {
  float at[kSubChunkRows] = {};
};

// tile += left·right, of which the rows are RowStep and kGroupChannels apart.
template <size_t RowStep>
HWY_INLINE void multiply_add(Tile& tile, const float* left, const float* right, size_t count) {
#pragma GCC unroll 4
  for (size_t j = 0; j < count; ++j) {
    const Vec low = load(right + j * kGroupChannels), high = load(right + j * kGroupChannels + lanes());
#pragma GCC unroll 8
    for (size_t r = 0; r < kTileRows; ++r) {
      const Vec x = splat(left[r * RowStep + j]);
      tile[r][0] = hn::MulAdd(x, low, tile[r][0]);
      tile[r][1] = hn::MulAdd(x, high, tile[r][1]);
    }
  }
}

// Calls body(vector, its row, its first lane).
template <class Body>
HWY_INLINE void for_each_vector(Tile& tile, const Body& body) {
#pragma GCC unroll 8
  for (int r = 0; r < kTileRows; ++r) {
    body(tile[r][0], r, size_t{0});
    body(tile[r][1], r, lanes());
  }
}

// Transposes 16 rows, in blocks of 4 × 4.
template <size_t Stride>
void transpose(const float (*from)[Stride], size_t columns, ByPosition* to) {
  using Four = float __attribute__((vector_size(16), may_alias));
  for (size_t j = 0; j < columns; j += 4) {
    for (size_t t = 0; t < kSubChunkRows; t += 4) {
      const auto row = [&](size_t i) { return *reinterpret_cast<const Four*>(from[t + i] + j); };
      const Four a = __builtin_shufflevector(row(0), row(1), 0, 4, 1, 5),
                 b = __builtin_shufflevector(row(0), row(1), 2, 6, 3, 7);
      const Four c = __builtin_shufflevector(row(2), row(3), 0, 4, 1, 5),
                 d = __builtin_shufflevector(row(2), row(3), 2, 6, 3, 7);
      *reinterpret_cast<Four*>(to[j] + t) = __builtin_shufflevector(a, c, 0, 1, 4, 5);
      *reinterpret_cast<Four*>(to[j + 1] + t) = __builtin_shufflevector(a, c, 2, 3, 6, 7);
      *reinterpret_cast<Four*>(to[j + 2] + t) = __builtin_shufflevector(b, d, 0, 1, 4, 5);
      *reinterpret_cast<Four*>(to[j + 3] + t) = __builtin_shufflevector(b, d, 2, 3, 6, 7);
    }
  }
}

// What a sub-chunk's positions share among a head's channels. Past its last row, keys and weights are zero.
class HeadSubChunk {
 public:
  // Without `outputs` it can only advance a state.
  // NOLINTNEXTLINE(*-member-init): set_head fills them
  HeadSubChunk(const SsdInputs& in, const SubChunk& sub_chunk, bool outputs = true)
      : in_(in), sub_chunk_(sub_chunk), rows_(sub_chunk.rows()), outputs_(outputs), states_(in.sizes.states) {
    if (in.sizes.rule == Rule::mamba2) find_keys();
  }

  void set_head(int head) {
    head_ = head;
    find_weights();
    if (in_.sizes.rule == Rule::mamba3) find_keys();
    outputs_ ? find_mixing() : find_leaving();
  }

  // Prefetches the head's channels of the sub-chunk that many after this one.
  void prefetch(std::initializer_list<Rows> arrays, int64_t ahead) const {
    for (const Rows& all : arrays)
      prefetch_sub_chunk(in_.precision, of_head(all), sub_chunk_.row + ahead * kSubChunkRows, 0, in_.sizes.head_size);
  }

  // Calls body(t, lane, w[t,−1]·g·q[t], y[t]) for each vector of a group's channels. A null state is zero.
  template <class Body>
  HWY_INLINE void find_outputs(const GroupRow* state, const SubChunkRows& v, const Body& body) const {
    for (size_t lane = 0; lane < kGroupChannels; lane += 2 * lanes()) {
      for (int first = 0; first < rows_; first += kTileRows) {
        Tile tile;
        alignas(64) float recalled[kTileRows][kGroupChannels];
        for_each_vector(tile, [](Vec& sum, int, size_t) HWY_ATTR { sum = splat(0); });
        if (state != nullptr) multiply_add<kMostHeadStates>(tile, q_[first], state[0] + lane, states_);
        for_each_vector(tile, [&](Vec& sum, int r, size_t i)
                                  HWY_ATTR { store(sum = sum * splat(entering_.at[first + r]), recalled[r] + i); });
        multiply_add<kSubChunkRows>(tile, mixing_[first], v[0] + lane, first + kTileRows);
        for_each_vector(
            tile, [&](Vec& sum, int r, size_t i) HWY_ATTR { body(first + r, lane + i, load(recalled[r] + i), sum); });
      }
    }
  }

  void scan_group(int64_t index, const Rows& y, GroupRow* state, bool is_zero, bool wanted) const {
    const ChannelGroup group(in_.precision, in_.sizes.head_size, index);
    alignas(64) SubChunkRows v, gated;
    load_rows(group, in_.rows.v, v);
    load_rows(group, in_.rows.z, gated);
    find_outputs(is_zero ? nullptr : state, v, [&](int t, size_t i, Vec /*recalled*/, Vec sum) HWY_ATTR {
      store(sum * silu(load(gated[t] + i)), gated[t] + i);
    });
    store_rows(group, gated, y);
    if (wanted) advance(v, state, state);
  }

 protected:
  [[nodiscard]] float parameter(PerHead which) const {
    return in_.parameters.per_head[which * in_.sizes.heads + head_];
  }

  [[nodiscard]] Rows of_head(const Rows& all) const {
    const int64_t bytes = in_.precision == Precision::fp32 ? 4 : 2;
    return {static_cast<char*>(all.data) + bytes * head_ * in_.sizes.head_size, all.stride};
  }

  void load_rows(const ChannelGroup& group, const Rows& all, SubChunkRows& to) const {
    group.load(of_head(all), sub_chunk_.row, rows_, reinterpret_cast<GroupRow*>(to));
    for (int t = rows_; t < kSubChunkRows; ++t) std::fill_n(to[t], kGroupChannels, 0.F);
  }

  void store_rows(const ChannelGroup& group, const SubChunkRows& from, const Rows& all) const {
    group.store(reinterpret_cast<const GroupRow*>(from), rows_, of_head(all), sub_chunk_.row);
  }

  void read_row(const Rows& from, int t, int count, float* to) const {
    read_floats(in_.precision, from.data, (sub_chunk_.row + t) * from.stride, count, to);
  }

  [[nodiscard]] PerPosition steps(StepColumn which, int ahead = 0) const {
    PerPosition column;
    const Rows& all = in_.rows.steps;
    for (int t = 0; t < rows_ && t + ahead < sub_chunk_.rest; ++t) {
      const int64_t at = (sub_chunk_.row + t + ahead) * all.stride + int64_t{which} * in_.sizes.heads + head_;
      column.at[t] = in_.precision == Precision::fp32 ? static_cast<const float*>(all.data)[at]
                                                      : widen(static_cast<const uint16_t*>(all.data)[at]);
    }
    return column;
  }

  void find_weights() {
    const auto step_size = [&](const PerPosition& dt, size_t i)
                               HWY_ATTR { return softplus(load(dt.at + i) + splat(parameter(kDtBias))); };
    const PerPosition dt = steps(kDt);
    for (size_t i = 0; i < kSubChunkRows; i += lanes()) store(step_size(dt, i), delta_.at + i);
    if (in_.sizes.rule == Rule::mamba2) {
      const Vec rate = splat(-std::exp(parameter(kDecayLog)));
      for (size_t i = 0; i < kSubChunkRows; i += lanes()) store(exp(load(delta_.at + i) * rate), decay_.at + i);
      own_ = lasting_ = delta_;
      return;
    }
    const PerPosition mix = steps(kMix), rates = steps(kRate), next_dt = steps(kNextDt, 1),
                      next_mix = steps(kNextMix, 1);
    for (size_t i = 0; i < kSubChunkRows; i += lanes()) {
      const Vec a = load(rates.at + i), one = splat(1), step = load(delta_.at + i);
      const Vec rate = hn::Max(hn::IfThenElse(a < splat(0), one / (one - a), one + a), splat(kLeastDecayRate));
      store(exp(hn::Neg(step * rate)), decay_.at + i);
      store(step * sigmoid(load(mix.at + i)), own_.at + i);
      store(hn::MulAdd(step_size(next_dt, i), sigmoid(hn::Neg(load(next_mix.at + i))), load(own_.at + i)),
            lasting_.at + i);
    }
    if (sub_chunk_.rest == rows_) lasting_.at[rows_ - 1] = own_.at[rows_ - 1];
  }

  void normalise(float* x, const float* weight) const {
    Vec sum = splat(0);
    for (size_t n = 0; n < states_; n += lanes()) sum = hn::MulAdd(load(x + n), load(x + n), sum);
    const Vec scale =
        splat(1 / std::sqrt(lane_sum(sum) / static_cast<float>(in_.sizes.unpadded_states) + kNormEpsilon));
    const float* bias = weight + (1 + head_) * states_;
    for (size_t n = 0; n < states_; n += lanes())
      store(hn::MulAdd(load(x + n) * scale, hn::LoadU(Floats(), weight + n), hn::LoadU(Floats(), bias + n)), x + n);
  }

  static HWY_INLINE void turn(float* real, float* imaginary, Vec cos, Vec sin) {
    const Vec a = load(real), b = load(imaginary);
    store(hn::NegMulAdd(sin, b, cos * a), real);
    store(hn::MulAdd(sin, a, cos * b), imaginary);
  }

  // Leaves the sub-chunk's total in cos_ and sin_.
  void turn_keys() {
    const size_t angles = in_.sizes.angles;
    alignas(64) float speeds[kMostHeadStates / 2], half_turns[kMostHeadStates / 2] = {};
    for (int t = 0; t < rows_ && angles > 0; ++t) {
      read_row(in_.rows.turns, t, in_.sizes.angles, speeds);
      for (size_t j = 0; j < angles; j += lanes()) {
        const Vec speed = hn::MulSub(splat(2), sigmoid(splat(2) * load(speeds + j)), splat(1));
        const Vec sum = within_a_turn(hn::MulAdd(speed, splat(delta_.at[t]), load(half_turns + j)));
        const Vec cos = hn::Cos(Floats(), radians(sum)), sin = hn::Sin(Floats(), radians(sum));
        store(sum, half_turns + j);
        store(cos, cos_ + j);
        store(sin, sin_ + j);
        for (float* x : {q_[t], k_[t]}) turn(x + j, x + angles + j, cos, sin);
      }
    }
  }

  void find_keys() {
    for (int t = 0; t < rows_; ++t) {
      read_row(in_.rows.q, t, in_.sizes.states, q_[t]);
      read_row(in_.rows.k, t, in_.sizes.states, k_[t]);
      if (in_.sizes.rule != Rule::mamba3) continue;
      normalise(q_[t], in_.parameters.keys);
      normalise(k_[t], in_.parameters.keys + (1 + in_.sizes.heads) * states_);
    }
    for (int t = rows_; t < kSubChunkRows; ++t) {
      for (float* x : {q_[t], k_[t]}) std::fill_n(x, states_, 0.F);
    }
    if (in_.sizes.rule == Rule::mamba3) turn_keys();

    transpose(k_, states_, k_by_state_);
    if (outputs_) find_scores();
  }

  void find_scores() {
    for (size_t s = 0; s < kSubChunkRows; s += lanes()) {
      // What lies wholly above the diagonal stays zero.
      for (size_t first = 0; first < kSubChunkRows; first += kSubChunkRows / 2) {
        Vec sums[kSubChunkRows / 2];
        for (Vec& sum : sums) sum = splat(0);
        for (size_t n = 0; n < states_ && s < first + kSubChunkRows / 2; ++n) {
#pragma GCC unroll 8
          for (size_t r = 0; r < kSubChunkRows / 2; ++r)
            sums[r] = hn::MulAdd(splat(q_[first + r][n]), load(k_by_state_[n] + s), sums[r]);
        }
        for (size_t r = 0; r < kSubChunkRows / 2; ++r) store(sums[r], scores_[first + r] + s);
      }
    }
  }

  // Decays are products, as differences of summed logarithms would lose digits. The floor keeps them from being
  // denormal.
  static constexpr float kLeast = 0x1p-60F;

  void find_leaving() {
    float product = 1;
    for (int t = rows_ - 1; t >= 0; --t) {
      leaving_.at[t] = std::max(product * lasting_.at[t], kLeast);
      product = std::max(product * decay_.at[t], kLeast);
    }
    entering_.at[rows_ - 1] = product;
  }

  void find_mixing() {
    for (size_t s = 0; s < kSubChunkRows; s += lanes()) {
      const Vec sources = hn::Iota(Floats(), static_cast<float>(s)), lasting = load(lasting_.at + s);
      Vec weight = splat(0);
      for (int t = 0; t < rows_; ++t) {
        const Vec now = splat(static_cast<float>(t)), scores = load(scores_[t] + s);
        weight = hn::IfThenElseZero(sources < now, hn::Max(weight * splat(decay_.at[t]), splat(kLeast)));
        const Vec direct = hn::MulAdd(splat(own_.at[t]), scores, splat(parameter(kSkip)));
        store(hn::IfThenElse(sources == now, direct, weight * scores), mixing_[t] + s);
        weight = hn::IfThenElse(sources == now, lasting, weight);
        store(weight, weights_[t] + s);
      }
      store(weight, leaving_.at + s);
      for (int t = rows_; t < kSubChunkRows; ++t) store(splat(0), mixing_[t] + s);
    }
    float product = 1;
    for (int t = 0; t < rows_; ++t) entering_.at[t] = product = std::max(product * decay_.at[t], kLeast);
  }

  // Takes the state through the sub-chunk, and scales v in place. `state` may be `before`.
  void advance(SubChunkRows& v, const GroupRow* before, GroupRow* state) const {
    for (int s = 0; s < rows_; ++s) {
      for (size_t i = 0; i < kGroupChannels; i += lanes()) store(load(v[s] + i) * splat(leaving_.at[s]), v[s] + i);
    }
    const Vec decay = splat(entering_.at[rows_ - 1]);
    for (size_t first = 0; first < states_; first += kTileRows) {
      for (size_t lane = 0; lane < kGroupChannels; lane += 2 * lanes()) {
        Tile tile;
        for_each_vector(
            tile, [&](Vec& sum, int r, size_t i) HWY_ATTR { sum = decay * load(before[first + r] + (lane + i)); });
        multiply_add<kSubChunkRows>(tile, k_by_state_[first], v[0] + lane, kSubChunkRows);
        for_each_vector(tile, [&](Vec& sum, int r, size_t i) HWY_ATTR { store(sum, state[first + r] + (lane + i)); });
      }
    }
    for (int j = 0; j < in_.sizes.angles; ++j) {
      for (size_t i = 0; i < kGroupChannels; i += lanes())
        turn(state[j] + i, state[in_.sizes.angles + j] + i, splat(cos_[j]), splat(-sin_[j]));
    }
  }

  const SsdInputs& in_;
  SubChunk sub_chunk_;
  int rows_, head_ = 0;
  bool outputs_;
  size_t states_;
  PerPosition delta_, decay_, own_, lasting_;
  PerPosition entering_, leaving_;  // w[t,−1] and w[last,s]·lasting[s]
  alignas(64) Keys q_, k_;
  alignas(64) float k_by_state_[kMostHeadStates][kSubChunkRows];
  alignas(64) float scores_[kSubChunkRows][kSubChunkRows], mixing_[kSubChunkRows][kSubChunkRows];
  alignas(64) float weights_[kSubChunkRows][kSubChunkRows];  // w[t,s]·lasting[s], up to the diagonal
  alignas(64) float cos_[kMostHeadStates / 2], sin_[kMostHeadStates / 2];
};

}  // namespace dnamamba::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
