// Causal softmax attention with rotary positions or none, through libtorch's fused kernels.
// Its state is every key and value so far: one tensor [2, heads, positions, head size] for each slot.
#include <ATen/Context.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/pow.h>
#include <ATen/ops/scaled_dot_product_attention.h>

#include <limits>

#include "models/autograd/layers.hpp"
#include "models/blocks/length_groups.hpp"
#include "models/blocks/mixers.hpp"
#include "models/blocks/step_builder.hpp"

namespace dnamamba::models {
namespace {

// qkv is [3, sequences, heads, length, head size], and `past` one sequence's state or undefined.
// Returns [sequences, length, heads, head size], and the keys and values with the past before them.
std::pair<at::Tensor, at::Tensor> attend(const at::Tensor& qkv, const at::Tensor& past) {
  at::Tensor kv = qkv.slice(0, 1);
  std::optional<at::Tensor> mask;
  if (past.defined()) {
    kv = at::cat({past.unsqueeze(1), kv}, 3);
    // libtorch's own causal mask would start the queries at the first key.
    mask = qkv.new_ones({qkv.size(3), kv.size(3)}, at::kBool).tril(past.size(2));
  }
  const at::Tensor y = at::scaled_dot_product_attention(qkv[0], kv[0], kv[1], mask, 0, /*is_causal=*/!mask);
  return {y.transpose(1, 2), kv};
}

// Turns the pairs (j, j + half) of each query and key by its position.
at::Tensor with_rotary_positions(const at::Tensor& qkv, const at::Tensor& frequencies, int64_t first) {
  const at::Tensor angles = at::arange(first, first + qkv.size(3), frequencies.options()).outer(frequencies);
  const at::Tensor cos = angles.cos().to(qkv.scalar_type()), sin = angles.sin().to(qkv.scalar_type());
  const Tensors halves = qkv.slice(0, 0, 2).chunk(2, 4);
  const at::Tensor turned = at::cat({halves[0] * cos - halves[1] * sin, halves[0] * sin + halves[1] * cos}, 4);
  return at::cat({turned, qkv.slice(0, 2)});
}

// These settings are for the whole process, and only attention needs them.
void choose_gpu_kernels() {
  // Otherwise its backward passes use float atomics, and a resumed run would differ from an unbroken one.
  at::globalContext().setDeterministicAlgorithms(true, /*warn_only=*/false);
  at::globalContext().setDeterministicFillUninitializedMemory(false);
  // That leaves the memory-efficient kernel. cuDNN plans anew for every length, and libtorch 2.11's flash kernel
  // writes past the end of a buffer in small batches.
  at::globalContext().setSDPUseCuDNN(false);
  at::globalContext().setSDPUseFlash(false);
}

class AttentionBlock : public Block {
 public:
  AttentionBlock(const Config& config, const ParameterScope& scope, int64_t heads, bool rotary) : heads_(heads) {
    const int64_t half = config.width / heads / 2;
    if (rotary) frequencies_ = at::pow(1e4, at::arange(half, at::kDouble) / -half).to(scope.device, at::kFloat);
    if (scope.device.is_cuda()) choose_gpu_kernels();
    norm_ = add_norm(scope, "norm", config.width);
    in_proj_ = add_projection(scope, "mixer.in_proj", 3 * config.width, config.width);
    out_proj_ = add_out_projection(scope, "mixer.out_proj", config, config.width);
  }

  at::Tensor forward(const at::Tensor& residual, const Layout& layout, at::ScalarType precision,
                     BlockState& state) const override {
    const auto sequences = layout.sequences();
    const LengthGroups groups(layout, residual.device());
    const Projected in = project_in(residual, in_proj_ * norm_, layout, precision);
    Tensors outputs;
    BlockState outgoing(layout.slots_out());
    for (const at::Tensor& rows : groups.divided(in.rest)) {
      const std::vector<size_t>& members = groups.members(outputs.size());
      const int64_t slot_in = sequences[members[0]].state_in;
      const at::Tensor past = slot_in == kernels::kNoState ? at::Tensor() : state.at(slot_in);
      at::Tensor qkv = rows.unflatten(2, {3, heads_, -1}).permute({2, 0, 3, 1, 4});
      if (frequencies_.defined()) qkv = with_rotary_positions(qkv, frequencies_, past.defined() ? past.size(2) : 0);
      const auto [y, kv] = attend(qkv, past);
      outputs.push_back(y);
      for (int64_t member = 0; member < std::ssize(members); ++member) {
        const int64_t slot = sequences[members[member]].state_out;
        if (slot != kernels::kNoState) outgoing[slot] = kv.select(1, member).clone();
      }
    }
    state = outgoing;
    return project_out(in.residual, groups.joined(outputs).flatten(1), out_proj_);
  }

  [[nodiscard]] Stepper stepper(const at::Tensor& residual, int64_t context) const override {
    TORCH_CHECK(heads_ * context <= std::numeric_limits<int>::max(),
                "attention cannot generate with so long a context");
    StepBuilder builder(residual);
    float* cache_data = builder.state({2, heads_, context, norm_.numel() / heads_});
    const at::Tensor cache = builder.states().back(), seen = residual.new_zeros({residual.size(0)}, at::kLong);
    Stepper stepper = builder.finish(kernels::AttentionStep{
        builder.projections(in_proj_ * norm_, out_proj_), static_cast<int>(heads_), static_cast<int>(context),
        cache_data, seen.data_ptr<int64_t>(), builder.weights(frequencies_)});
    stepper.resume = [=](const BlockState& state, int64_t first, int64_t count) {
      // Position t lies at t modulo the capacity.
      const at::Tensor recent = state[0].slice(2, -context).roll(state[0].size(2), 2);
      cache.narrow(0, first, count).narrow(3, 0, recent.size(2)).copy_(recent);
      seen.narrow(0, first, count).fill_(state[0].size(2));
    };
    return stepper;
  }

  // Without the state, which grows with the context.
  [[nodiscard]] BlockMemory memory(at::ScalarType precision) const override {
    const int64_t bytes =
        (frequencies_.defined() ? 22 : 14) * norm_.numel() * static_cast<int64_t>(at::elementSize(precision));
    return {bytes, bytes};
  }

 private:
  int64_t heads_ = 0;
  at::Tensor norm_, in_proj_, out_proj_, frequencies_;
};

}  // namespace

std::unique_ptr<Block> make_attention_block(const Config& config, const ParameterScope& scope) {
  const Settings settings(config.attention, config.source);
  settings.allow_only({"num_heads", "causal", "qkv_proj_bias", "out_proj_bias", "rotary_emb_dim"});
  settings.one_of("rotary_emb_dim", {0});
  const int64_t heads = settings.size("num_heads", {}, 1, config.width);
  settings.require(settings.flag("causal") && config.width % heads == 0,
                   "attention must be causal, and num_heads must divide d_model");
  return std::make_unique<AttentionBlock>(config, scope, heads, /*rotary=*/false);
}

std::unique_ptr<Block> make_rotary_attention_block(const Config& config, const ParameterScope& scope, int64_t heads) {
  return std::make_unique<AttentionBlock>(config, scope, heads, /*rotary=*/true);
}

}  // namespace dnamamba::models
