#include "models/blocks/mamba3.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/softplus.h>
#include <ATen/ops/stack.h>

#include <bit>
#include <cmath>

#include "kernels/rms_norm.hpp"
#include "models/blocks/mixers.hpp"
#include "models/blocks/step_builder.hpp"

namespace dnamamba::models {
namespace {

enum StatePart : uint8_t { kMatrix, kLastValues, kLastKeys, kStateParts };

// The first of each pair that turns, then the second, then the states that do not.
// The pairs are (j, j + N/2) with MIMO and (2j, 2j + 1) without.
IndexMap state_order(int64_t states, int64_t angles, bool mimo) {
  const int64_t half = states / 2;
  if (!mimo) return IndexMap().add(0, angles, 2).add(1, angles, 2).add(2 * angles, states - 2 * angles);
  return IndexMap()
      .add(0, angles)
      .add(half, angles)
      .add_unpadded(angles, half - angles)
      .add(half + angles, half - angles);
}

}  // namespace

Mamba3Block::Mamba3Block(const Config& config, const ParameterScope& scope) {
  const Settings settings = config.ssm_settings();

  constexpr double kLeastDecayRate = 1e-4;
  static_assert(static_cast<float>(kLeastDecayRate) == kernels::kLeastDecayRate);
  // Those from chunk_size on only start the weights, choose mamba_ssm's kernels, or are ignored by it.
  settings.allow_only({"layer", "d_state", "headdim", "expand", "rope_fraction", "is_mimo", "mimo_rank", "chunk_size",
                       "dt_min", "dt_max", "dt_init_floor", "dropout"},
                      {{"ngroups", 1}, {"A_floor", kLeastDecayRate}, {"is_outproj_norm", false}});
  const bool mimo = settings.flag("is_mimo");
  sizes_ = mamba_ssd_sizes(kernels::Rule::mamba3, config);
  const int64_t heads = sizes_.heads, head_size = sizes_.unpadded_head_size, states = sizes_.unpadded_states;
  const int64_t rank = mimo ? settings.size("mimo_rank", 4, 1, kMostMimoRank) : 1;
  settings.require(states % 4 == 0, "Mamba-3's d_state must be a multiple of 4");
  const int64_t angles = settings.one_of("rope_fraction", {0.5, 1.0}) == 1.0 ? states / 2 : states / 4;

  const ParameterScope mixer = scope.inside("mixer");
  norm_ = add_norm(scope, "norm", config.width);
  in_proj_ =
      add_projection(mixer, "in_proj", 2 * heads * head_size + 2 * rank * states + 3 * heads + angles, config.width);
  dt_bias_ = add_step_bias(mixer, "dt_bias", heads);
  b_norm_ = add_norm(mixer, "B_norm", states);
  c_norm_ = add_norm(mixer, "C_norm", states);
  b_bias_ = mixer.add("B_bias", {heads, rank, states}, Role::exact, constant(1));
  c_bias_ = mixer.add("C_bias", {heads, rank, states}, Role::exact, constant(1));
  if (mimo) {
    const Initialiser share = constant(1 / static_cast<double>(rank));
    mimo_ = {mixer.add("mimo_x", {heads, rank, head_size}, Role::exact, share),
             mixer.add("mimo_z", {heads, rank, head_size}, Role::exact, constant(1)),
             mixer.add("mimo_o", {heads, rank, head_size}, Role::exact, share)};
  }
  d_ = mixer.add("D", {heads}, Role::exact, constant(1));
  out_proj_ = add_out_projection(mixer, "out_proj", config, heads * head_size);
  no_decay_log_ = d_.new_zeros({heads});
  lay_out(rank, angles, scope.device);
  if (!mimo) fusion_ = {kernels::FusedSsdBlock{{.width = static_cast<int>(config.width)}, sizes_}, scope.device};
}

at::Tensor Mamba3Block::forward(const at::Tensor& residual, const Layout& layout, at::ScalarType precision,
                                BlockState& state) const {
  state.resize(kStateParts);
  if (fusion_.serves_now(precision)) return run_fused(residual, layout, state);
  return mix(project_in(residual, in_proj(), layout, precision), layout, state);
}

at::Tensor Mamba3Block::mix(const Projected& in, const Layout& layout, BlockState& state) const {
  const SsdOperator all = heads();
  at::Tensor matrix = layout.slots_in() > 0 ? entering_state(in.rest, layout, state) : at::Tensor();
  const at::Tensor y = all.run({in.rest}, layout.with_own_slots(), matrix);
  state = layout.slots_out() > 0 ? leaving_state(in.rest, layout, all, matrix) : BlockState();

  return project_out(in.residual, y, channels_(out_proj_, 1));
}

Stepper Mamba3Block::stepper(const at::Tensor& residual, int64_t /*context*/) const {
  StepBuilder builder(residual);
  const SsdOperator all = heads();
  return builder.finish(
      kernels::SsdStep{builder.projections(in_proj(), channels_(out_proj_, 1)),
                       {},
                       sizes_,
                       {builder.weights(all.per_head), builder.weights(all.keys), builder.weights(all.mimo)},
                       columns_,
                       builder.state({sizes_.channels(), sizes_.states}),
                       builder.state({sizes_.heads, sizes_.rank, sizes_.head_size}),
                       builder.state({sizes_.heads, sizes_.rank, sizes_.states})});
}

BlockMemory Mamba3Block::memory(at::ScalarType precision) const {
  const int64_t values = norm_.numel() + projected_columns_ + sizes_.channels() + 2;
  const int64_t kept = values * static_cast<int64_t>(at::elementSize(precision));
  return {fusion_.serves_inference(precision) ? 0 : kept,
          kept + SsdOperator::kept_bytes(sizes_, d_.device(), precision),
          kept + SsdOperator::backward_bytes(sizes_, precision)};
}

// The checkpoint has z, x, B, C, dt, a, trap and θ.
void Mamba3Block::lay_out(int64_t rank, int64_t angles, at::Device device) {
  const int64_t heads = sizes_.heads, head_size = sizes_.unpadded_head_size, states = sizes_.unpadded_states;
  const IndexMap order = state_order(states, angles, !mimo_.empty()), values = IndexMap().add(0, head_size);
  sizes_.states = order.size();
  sizes_.angles = padded(angles);
  sizes_.rank = static_cast<int>(std::bit_ceil(static_cast<uint64_t>(rank)));
  const IndexMap by_head = IndexMap().add(0, heads, head_size, values);
  const IndexMap by_rank = IndexMap().add(0, rank, states, order).pad_to(sizes_.key_width());
  const int64_t x = heads * head_size, b = 2 * x, c = b + rank * states, dt = c + rank * states;
  const int64_t a = dt + heads, trap = a + heads, theta = trap + heads;

  IndexMap all;
  const auto append = [&](int64_t first, const IndexMap& group) {
    return all.add(first, 1, 0, group).size() - group.size();
  };
  columns_ = {append(c, by_rank), append(b, by_rank), append(x, by_head), append(0, by_head)};
  columns_.turns = append(theta, IndexMap().add(0, angles).pad_to(sizes_.angles));
  columns_.steps = all.size();
  for (const int64_t first : {dt, trap, a, dt, trap}) all.add_unpadded(first, heads);
  constexpr int64_t kCacheLine = 64;  // in bf16
  projected_columns_ = kernels::ceil_div(all.size(), kCacheLine) * kCacheLine;
  projected_ = {all.pad_to(projected_columns_), in_proj_.size(0), device};

  channels_ = {by_head, x, device};
  keys_ = {by_rank, rank * states, device};
  values_ = {IndexMap().add(0, rank, head_size, values).pad_to(int64_t{sizes_.rank} * sizes_.head_size),
             rank * head_size, device};
}

at::Tensor Mamba3Block::in_proj() const { return projected_(in_proj_ * norm_, 0); }

SsdOperator Mamba3Block::heads() const {
  const auto each_rank = [&](const at::Tensor& weight) { return weight.expand({1, b_bias_.size(1), -1}); };
  const at::Tensor keys = at::cat({each_rank(c_norm_), c_bias_, each_rank(b_norm_), b_bias_}).flatten(1);
  return {sizes_, columns_, at::stack({dt_bias_, no_decay_log_, d_}),
          keys_(keys, 1).view({2, -1, sizes_.rank, sizes_.states}),
          mimo_.empty() ? at::Tensor() : values_(at::stack(mimo_).flatten(2), 2).unflatten(2, {sizes_.rank, -1})};
}

// For each sequence that resumes: h + (1 − λ)·Δ·Σ_r v_r·k_rᵀ, with its own first λ and Δ.
at::Tensor Mamba3Block::entering_state(const at::Tensor& projected, const Layout& layout,
                                       const BlockState& state) const {
  const Layout::Ends& ends = layout.ends();
  const auto part = [&](StatePart which) { return state[which].index_select(0, ends.slots_in); };
  const at::Tensor steps = projected.index_select(0, ends.first_rows).slice(1, columns_.steps).to(at::kFloat);
  const auto column = [&](kernels::StepColumn which) {
    return steps.narrow(1, int64_t{which} * sizes_.heads, sizes_.heads);
  };
  const at::Tensor late = at::softplus(column(kernels::kNextDt) + dt_bias_) * column(kernels::kNextMix).neg().sigmoid();
  return part(kMatrix) +
         (part(kLastValues) * late.view({-1, sizes_.heads, 1, 1})).mT().matmul(part(kLastKeys)).flatten(1, 2);
}

// The kernels leave h in the frame of the last position, so that position's k is not turned.
BlockState Mamba3Block::leaving_state(const at::Tensor& projected, const Layout& layout, const SsdOperator& all,
                                      const at::Tensor& matrix) const {
  const at::Tensor last = projected.index_select(0, layout.ends().last_rows).to(at::kFloat);
  const at::Tensor x = last.narrow(1, columns_.v, sizes_.channels()).unflatten(1, {sizes_.heads, 1, -1});
  const at::Tensor b = last.narrow(1, columns_.k, sizes_.key_width()).unflatten(1, {1, sizes_.rank, -1});
  const at::Tensor scale =
      (b.square().sum(3, /*keepdim=*/true) / sizes_.unpadded_states + kernels::kNormEpsilon).rsqrt();
  return {matrix, all.mimo.defined() ? x * all.mimo[kernels::kMimoX] : x,
          b * scale * all.keys[1][0] + all.keys[1].slice(0, 1)};
}

at::Tensor Mamba3Block::run_fused(const at::Tensor& residual, const Layout& layout, BlockState& state) const {
  FusedCall call(residual, layout);
  const SsdOperator all = heads();
  return call.launch(
      kernels::FusedSsdBlock{.projections = call.projections(fusion_, in_proj(), channels_(out_proj_, 1)),
                             .sizes = sizes_,
                             .columns = columns_,
                             .parameters = {call.weights(all.per_head), call.weights(all.keys)},
                             .state = call.carry(state[kMatrix], {sizes_.channels(), sizes_.states}),
                             .last_values = call.carry(state[kLastValues], {sizes_.heads, 1, sizes_.head_size}),
                             .last_keys = call.carry(state[kLastKeys], {sizes_.heads, 1, sizes_.states})});
}

std::unique_ptr<Block> make_mamba3_block(const Config& config, const ParameterScope& scope) {
  return std::make_unique<Mamba3Block>(config, scope);
}

}  // namespace dnamamba::models
