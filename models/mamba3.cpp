// The Mamba-3 block: a trapezoidal update, and a complex state in the form of rotations of B and C.
//
// With U = Σ_r x_r·B_rᵀ, the update is h ← α·h + (1 − λ)·Δ·α·U' + λ·Δ·U, where ' marks the position before.
// Its part without the last term, s = h − λ·Δ·U, follows Mamba-2's recurrence one position late:
//   s ← α·s + α·(λ'·Δ' + (1 − λ)·Δ)·U'
// So `ssd` serves it, and a position's own U is added to its output afterwards.
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/softplus.h>

#include <numbers>

#include "models/layers.hpp"
#include "models/matrix_state.hpp"

namespace dnamamba::models {
namespace {

// The running sum of each sequence's turns. Between chunks it is kept in double precision and within one
// revolution, or it would lose its digits long before a million bases.
at::Tensor accumulate_angles(const at::Tensor& turns, const Chunks& chunks, at::Tensor& state) {
  constexpr double kRevolution = 2 * std::numbers::pi;
  const at::Tensor within = chunks.gather(turns).to(at::kDouble).cumsum(1);
  const at::Tensor entries = chunks.carry(
      within.new_zeros(turns.sizes().slice(1)), state, {within.select(1, -1)},
      [](const at::Tensor& angle, const Tensors& round) { return (angle + round[0]).remainder(kRevolution); });
  return chunks.scatter((within + entries.unsqueeze(1)).remainder(kRevolution).to(at::kFloat));
}

// 1 + a above 0, and 1/(1 − a) below.
at::Tensor decay_rate(const at::Tensor& a) { return (a.relu() + (1 - a.clamp_max(0)).reciprocal()).clamp_min(1e-4); }

class Mamba3Block : public Block {
 public:
  Mamba3Block(const Config& config, const ParameterScope& scope) {
    const Settings settings = config.ssm_settings();
    settings.allow_only(
        {"layer", "d_state", "headdim", "expand", "rope_fraction", "is_mimo", "mimo_rank", "chunk_size"});
    mimo_ = settings.flag("is_mimo");
    sizes_ = mamba_head_sizes(config);
    if (mimo_) sizes_.rank = settings.size("mimo_rank", 4, 1, kMostMimoRank);
    const auto [heads, head_size, states, rank] = sizes_;
    settings.require(states % 4 == 0, "Mamba-3's d_state must be a multiple of 4");
    angles_ = settings.one_of("rope_fraction", {0.5, 1.0}) == 1.0 ? states / 2 : states / 4;

    const ParameterScope mixer = scope.inside("mixer");
    norm_ = add_norm(scope, "norm", config.width);
    in_proj_ =
        add_projection(mixer, "in_proj", 2 * heads * head_size + 2 * rank * states + 3 * heads + angles_, config.width);
    dt_bias_ = add_step_bias(mixer, "dt_bias", heads);
    b_norm_ = add_norm(mixer, "B_norm", states);
    c_norm_ = add_norm(mixer, "C_norm", states);
    b_bias_ = mixer.add("B_bias", {heads, rank, states}, Role::exact, constant(1));
    c_bias_ = mixer.add("C_bias", {heads, rank, states}, Role::exact, constant(1));
    if (mimo_) {
      const Initialiser share = constant(1 / static_cast<double>(rank));
      mimo_x_ = mixer.add("mimo_x", {heads, rank, head_size}, Role::exact, share);
      mimo_z_ = mixer.add("mimo_z", {heads, rank, head_size}, Role::exact, constant(1));
      mimo_o_ = mixer.add("mimo_o", {heads, rank, head_size}, Role::exact, share);
    }
    d_ = mixer.add("D", {heads}, Role::exact, constant(1));
    out_proj_ = add_out_projection(mixer, "out_proj", config, heads * head_size);
  }

  at::Tensor forward(const at::Tensor& stream, const Layout& layout, at::ScalarType precision,
                     BlockState& state) const override {
    const auto [heads, head_size, states, rank] = sizes_;
    const int64_t channels = heads * head_size;
    const Chunks chunks(layout, stream.device());
    state.resize(5);
    const Tensors parts =
        project_in(stream, norm_, in_proj_, precision)
            .to(at::kFloat)
            .split_with_sizes({channels, channels, rank * states, rank * states, heads, heads, heads, angles_}, 1);
    const at::Tensor z = per_rank(parts[0].unflatten(1, {heads, 1, head_size}), mimo_z_);
    const at::Tensor x = per_rank(parts[1].unflatten(1, {heads, 1, head_size}), mimo_x_);
    const at::Tensor delta = at::softplus(parts[4] + dt_bias_);
    const at::Tensor log_decay = -delta * decay_rate(parts[5]);
    const at::Tensor own_weight = parts[6].sigmoid() * delta;

    const at::Tensor turns = std::numbers::pi * parts[7].tanh().unsqueeze(1) * delta.unsqueeze(2);
    const at::Tensor angle =
        at::constant_pad_nd(accumulate_angles(turns, chunks, state[0]), {0, states / 2 - angles_}).unsqueeze(2);
    const at::Tensor cos = angle.cos(), sin = angle.sin();
    const at::Tensor b = rotate(rms(parts[2].unflatten(1, {1, rank, states}), b_norm_) + b_bias_, cos, sin);
    const at::Tensor c = rotate(rms(parts[3].unflatten(1, {1, rank, states}), c_norm_) + c_bias_, cos, sin);

    const at::Tensor late_weight = log_decay.exp() * (previous_rows(own_weight, layout, state[1]) + delta - own_weight);
    const at::Tensor from_earlier = ssd({.q = c,
                                         .k = previous_rows(b, layout, state[2]),
                                         .v = previous_rows(x, layout, state[3]) * late_weight.view({-1, heads, 1, 1}),
                                         .log_decay = log_decay},
                                        chunks, state[4]);
    const at::Tensor from_itself = (c.matmul(b.mT()) * own_weight.view({-1, heads, 1, 1})).matmul(x);
    const at::Tensor y = (from_earlier + from_itself).addcmul(d_.view({heads, 1, 1}), x) * at::silu(z);
    return project_out(stream, per_rank(y, mimo_o_).sum(2), out_proj_, precision);
  }

  [[nodiscard]] BlockMemory memory(at::ScalarType /*precision*/) const override {
    return {sizes_.bytes_per_row(), sizes_.bytes_per_row()};
  }

 private:
  [[nodiscard]] at::Tensor per_rank(const at::Tensor& x, const at::Tensor& weights) const {
    return mimo_ ? x * weights : x;
  }

  // The pairs are (j, j + N/2) with MIMO and (2j, 2j + 1) without. B and C come out in one order, which is all
  // that their products need.
  [[nodiscard]] at::Tensor rotate(const at::Tensor& x, const at::Tensor& cos, const at::Tensor& sin) const {
    const Tensors pair = mimo_ ? x.chunk(2, 3) : x.unflatten(3, {-1, 2}).unbind(4);
    return at::cat({pair[0] * cos - pair[1] * sin, pair[0] * sin + pair[1] * cos}, 3);
  }

  HeadSizes sizes_;
  int64_t angles_ = 0;
  bool mimo_ = false;
  at::Tensor norm_, in_proj_, dt_bias_, b_norm_, c_norm_, b_bias_, c_bias_, mimo_x_, mimo_z_, mimo_o_, d_, out_proj_;
};

}  // namespace

std::unique_ptr<Block> make_mamba3_block(const Config& config, const ParameterScope& scope) {
  return std::make_unique<Mamba3Block>(config, scope);
}

}  // namespace dnamamba::models
