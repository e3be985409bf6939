#include "models/blocks/mamba3.hpp"

#include <bit>

#include "models/blocks/fused_block.hpp"
#include "models/blocks/mixers.hpp"
#include "models/blocks/step_builder.hpp"
#include "models/ops/operands.hpp"
#include "models/weights/usual_parameters.hpp"

namespace dnamamba::models {
namespace {

// The first of each pair that rotates, then the second, then the states that do not rotate.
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

Mamba3Block::Mamba3Block(const Config& config, const ParameterScope& scope) : width_(config.width) {
  const Settings settings = config.ssm_settings();

  constexpr double kLeastDecayRate = 1e-4;
  static_assert(static_cast<float>(kLeastDecayRate) == kernels::kLeastDecayRate);
  // Those from chunk_size on only start the weights, choose mamba_ssm's kernels, or are ignored by it.
  settings.allow_only({"layer", "d_state", "headdim", "expand", "rope_fraction", "is_mimo", "mimo_rank", "chunk_size",
                       "dt_min", "dt_max", "dt_init_floor", "dropout"},
                      {{"ngroups", 1}, {"A_floor", kLeastDecayRate}, {"is_outproj_norm", false}});
  const bool mimo = settings.flag("is_mimo");
  const kernels::SsdSizes& sizes = ssd_.sizes = mamba_ssd_sizes(kernels::Rule::mamba3, config);
  const int64_t heads = sizes.heads, head_size = sizes.unpadded_head_size, states = sizes.unpadded_states;
  const int64_t rank = mimo ? settings.size("mimo_rank", 4, 1, kMostMimoRank) : 1;
  settings.require(states % 4 == 0, "Mamba-3's d_state must be a multiple of 4");
  const int64_t angles = settings.one_of("rope_fraction", {0.5, 1.0}) == 1.0 ? states / 2 : states / 4;

  const IndexMap projected = lay_out(rank, angles, mimo);

  const ParameterScope mixer = scope.inside("mixer");
  const Derivation norm = add_norm(scope, "norm", width_);
  const Derivation in_proj =
      add_projection(mixer, "in_proj", 2 * heads * head_size + 2 * rank * states + 3 * heads + angles, width_);
  in_.weight = scope.derive(in_proj.scaled_by(norm).with_rows(projected), Use::gemm);
  const Derivation dt_bias = add_step_bias(mixer, "dt_bias", heads);

  const auto for_each_rank = [&](const Derivation& row) { return Derivation::side_by_side(std::vector(rank, row)); };
  const Derivation b_norm = add_norm(mixer, "B_norm", states), c_norm = add_norm(mixer, "C_norm", states);
  const Derivation b_bias = mixer.add("B_bias", {heads, rank, states}, Role::exact, constant(1));
  const Derivation c_bias = mixer.add("C_bias", {heads, rank, states}, Role::exact, constant(1));
  ssd_.keys = scope.derive(
      Derivation::stacked({for_each_rank(c_norm), c_bias, for_each_rank(b_norm), b_bias}).with_columns(keys_));
  if (mimo) {
    const Initialiser share = constant(1 / static_cast<double>(rank));
    const IndexMap by_rank = IndexMap::padded_groups(rank, head_size).pad_to(int64_t{sizes.rank} * sizes.head_size);
    ssd_.mimo =
        scope.derive(Derivation::stacked({mixer.add("mimo_x", {heads, rank, head_size}, Role::exact, share),
                                          mixer.add("mimo_z", {heads, rank, head_size}, Role::exact, constant(1)),
                                          mixer.add("mimo_o", {heads, rank, head_size}, Role::exact, share)})
                         .with_columns(by_rank));
  }
  ssd_.per_head = scope.derive(
      Derivation::stacked({dt_bias, Derivation::zeros(1, heads), mixer.add("D", {heads}, Role::exact, constant(1))}));
  out_.weight =
      scope.derive(add_out_projection(mixer, "out_proj", config, heads * head_size).with_columns(channels_), Use::gemm);
}

// The checkpoint has z, x, B, C, dt, a, trap and θ. Returns the order of the projection's rows.
IndexMap Mamba3Block::lay_out(int64_t rank, int64_t angles, bool mimo) {
  kernels::SsdSizes& sizes = ssd_.sizes;
  const int64_t heads = sizes.heads, head_size = sizes.unpadded_head_size, states = sizes.unpadded_states;
  const IndexMap order = state_order(states, angles, mimo);
  sizes.states = order.size();
  sizes.angles = padded(angles);
  sizes.rank = static_cast<int>(std::bit_ceil(static_cast<uint64_t>(rank)));
  channels_ = IndexMap::padded_groups(heads, head_size);
  keys_ = IndexMap().add(0, rank, states, order).pad_to(sizes.key_width());

  const int64_t x = heads * head_size, b = 2 * x, c = b + rank * states, dt = c + rank * states;
  const int64_t a = dt + heads, trap = a + heads, theta = trap + heads;
  IndexMap all;
  const auto append = [&](int64_t first, const IndexMap& group) {
    return all.add(first, 1, 0, group).size() - group.size();
  };
  ssd_.columns = {append(c, keys_), append(b, keys_), append(x, channels_), append(0, channels_)};
  ssd_.columns.turns = append(theta, IndexMap().add(0, angles).pad_to(sizes.angles));
  ssd_.columns.steps = all.size();
  for (const int64_t first : {dt, trap, a, dt, trap}) all.add_unpadded(first, heads);

  constexpr int64_t kCacheLine = 64;  // in bf16
  projected_columns_ = kernels::ceil_div(all.size(), kCacheLine) * kCacheLine;
  return all.pad_to(projected_columns_);
}

void Mamba3Block::forward(const Context& context, const Array& residual, BlockState& state, Saved* saved) const {
  state.resize(kStateParts);
  const bool saves = saved != nullptr;
  if (const auto rule = saves ? std::nullopt : fusion(context.arena(), context.precision)) {
    const kernels::SsdSizes& sizes = ssd_.sizes;
    FusedCall call(context);
    return call.launch(
        kernels::FusedSsdBlock{.projections = call.projections(*rule, residual, in_, out_),
                               .sizes = sizes,
                               .columns = ssd_.columns,
                               .parameters = ssd_.parameters(context.weights),
                               .state = call.carry(state[kMatrix], sizes.state_size()),
                               .last_values = call.carry(state[kLastValues], sizes.channels()),
                               .last_keys = call.carry(state[kLastKeys], int64_t{sizes.heads} * sizes.states)},
        in_);
  }

  const Mamba3Saved kept = mix(context, residual, in_.forward(context, residual, saves), state, saves);
  if (saves) *saved = kept;
}

Mamba3Saved Mamba3Block::mix(const Context& context, const Array& residual, const InProjection::Outputs& in,
                             BlockState& state, bool saves) const {
  const Layout& layout = context.layout;
  Arena& arena = context.arena();
  const kernels::SsdSizes& sizes = ssd_.sizes;
  const int64_t value_floats = int64_t{sizes.rank} * sizes.channels(),
                key_floats = int64_t{sizes.heads} * sizes.key_width();
  const auto ends_at = [&](const Array& rows) {
    return kernels::TrapezoidEnds{
        sizes,     ssd_.columns,      ssd_.parameters(context.weights), in.rest.precision(), in.rest.as_rows(),
        rows.rows, rows.as<int64_t>()};
  };

  const BlockState state_in = state;
  state[kMatrix] = new_slots(arena, layout.ends().first_rows.rows, sizes.state_size());
  if (layout.slots_in() > 0) {
    arena.launch(kernels::TrapezoidEntry{
        ends_at(layout.ends().first_rows), layout.ends().slots_in.as<int64_t>(),
        incoming(layout, state_in[kMatrix], sizes.state_size()), incoming(layout, state_in[kLastValues], value_floats),
        incoming(layout, state_in[kLastKeys], key_floats), state[kMatrix].as<float>()});
  }
  const SsdOperator::Call ssd =
      ssd_.forward({context.weights, layout.with_own_slots(), context.precision}, {in.rest}, state[kMatrix], saves);
  state[kLastValues] = new_slots(arena, layout.slots_out(), value_floats);
  state[kLastKeys] = new_slots(arena, layout.slots_out(), key_floats);
  if (layout.slots_out() > 0)
    arena.launch(kernels::TrapezoidExit{ends_at(layout.ends().last_rows), state[kLastValues].as<float>(),
                                        state[kLastKeys].as<float>()});
  return {in, state_in, ssd, out_.forward(context, residual, ssd.y)};
}

Stepper Mamba3Block::stepper(const StepContext& context) const {
  const kernels::SsdSizes& sizes = ssd_.sizes;
  StepBuilder builder(context);
  return builder.finish(kernels::SsdStep{builder.projections(context.weights[in_.weight], out_.weight),
                                         {},
                                         sizes,
                                         ssd_.parameters(context.weights),
                                         ssd_.columns,
                                         builder.state(sizes.state_size()),
                                         builder.state(int64_t{sizes.rank} * sizes.channels()),
                                         builder.state(int64_t{sizes.heads} * sizes.key_width())});
}

BlockMemory Mamba3Block::memory(Arena& arena, Precision precision) const {
  const int64_t kept = (width_ + projected_columns_ + ssd_.sizes.channels() + 2) * bytes_of(precision);
  return {fusion(arena, precision) ? 0 : kept, kept + ssd_.kept_bytes(arena.device(), precision),
          kept + ssd_.backward_bytes(arena.device(), precision)};
}

std::optional<kernels::ScheduleRule> Mamba3Block::fusion(Arena& arena, Precision precision) const {
  if (ssd_.mimo) return std::nullopt;
  return fused_rule(kernels::FusedSsdBlock{{.width = static_cast<int>(width_)}, ssd_.sizes}, arena, precision);
}

std::unique_ptr<Block> make_mamba3_block(const Config& config, const ParameterScope& scope) {
  return std::make_unique<Mamba3Block>(config, scope);
}

}  // namespace dnamamba::models
