// Causal softmax attention with rotary positions or none, through libtorch's fused kernels.
// Its state is every key and value so far: for each slot, one matrix [2·heads, positions·head size].
#include "models/torch_blocks/attention.hpp"

#include <ATen/Context.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/scaled_dot_product_attention.h>

#include <cmath>
#include <limits>

#include "models/blocks/step_builder.hpp"
#include "models/torch_blocks/length_groups.hpp"
#include "models/torch_blocks/torch_block.hpp"
#include "models/weights/usual_parameters.hpp"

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

// Rotates the pairs (j, j + half) of each query and key by its position.
at::Tensor with_rotary_positions(const at::Tensor& qkv, const at::Tensor& frequencies, int64_t first) {
  const at::Tensor angles = at::arange(first, first + qkv.size(3), frequencies.options()).outer(frequencies);
  const at::Tensor cos = angles.cos().to(qkv.scalar_type()), sin = angles.sin().to(qkv.scalar_type());
  const Tensors halves = qkv.slice(0, 0, 2).chunk(2, 4);
  const at::Tensor turned = at::cat({halves[0] * cos - halves[1] * sin, halves[0] * sin + halves[1] * cos}, 4);
  return at::cat({turned, qkv.slice(0, 2)});
}

// These settings are for the whole process.
void choose_gpu_kernels(bool trains) {
  // That leaves the memory-efficient kernel. cuDNN plans anew for every length, and libtorch 2.11's flash kernel
  // writes past the end of a buffer in small batches.
  at::globalContext().setSDPUseCuDNN(false);
  at::globalContext().setSDPUseFlash(false);
  if (!trains) return;
  // Otherwise its backward passes use float atomics, and a resumed run would differ from an unbroken one.
  at::globalContext().setDeterministicAlgorithms(true, /*warn_only=*/false);
  at::globalContext().setDeterministicFillUninitializedMemory(false);
}

Derivation rotary_frequencies(int64_t count) {
  std::vector<float> values(count);
  for (int64_t i = 0; i < count; ++i)
    values[i] = static_cast<float>(std::pow(1e4, static_cast<double>(i) / static_cast<double>(-count)));
  return Derivation::constant(1, count, values);
}

class AttentionBlock : public TorchBlock {
 public:
  AttentionBlock(const Config& config, const ParameterScope& scope, int64_t heads, bool rotary)
      : width_(config.width), heads_(heads), head_size_(width_ / heads) {
    if (rotary) frequencies_ = scope.derive(rotary_frequencies(head_size_ / 2));
    const Derivation norm = add_norm(scope, "norm", width_);
    in_.weight = scope.derive(add_projection(scope, "mixer.in_proj", 3 * width_, width_).scaled_by(norm), Use::gemm);
    out_.weight = scope.derive(add_out_projection(scope, "mixer.out_proj", config, width_), Use::gemm);
  }

  [[nodiscard]] Stepper stepper(const StepContext& context) const override {
    const int64_t capacity = context.context;
    if (heads_ * capacity > std::numeric_limits<int>::max())
      throw Error("attention cannot generate with so long a context");
    StepBuilder builder(context);
    float* cache_data = builder.state(2 * width_ * capacity);
    const at::Tensor cache = as_tensor(builder.states().back()).view({-1, 2 * heads_, capacity, head_size_});
    const at::Tensor seen = as_tensor(context.arena.zeros(Type::int64, context.residual.rows, 1));
    Stepper stepper = builder.finish(
        kernels::AttentionStep{builder.projections(context.weights[in_.weight], out_.weight), static_cast<int>(heads_),
                               static_cast<int>(capacity), cache_data, seen.data_ptr<int64_t>(),
                               frequencies_ ? builder.floats(*frequencies_) : nullptr});
    stepper.resume = [cache, seen](const BlockState& state, int64_t first, int64_t count) {
      const at::Tensor past = as_tensor(state.back()).unflatten(1, {-1, cache.size(3)});
      // Position t lies at t modulo the capacity.
      const at::Tensor recent = past.slice(1, -cache.size(2)).roll(past.size(1), 1);
      cache.narrow(0, first, count).narrow(2, 0, recent.size(1)).copy_(recent);
      seen.narrow(0, first, count).fill_(past.size(1));
    };
    return stepper;
  }

  // Without the state, which grows with the context.
  [[nodiscard]] BlockMemory memory(Arena& /*arena*/, Precision precision) const override {
    const int64_t bytes = (frequencies_ ? 22 : 14) * width_ * bytes_of(precision);
    return {bytes, bytes};
  }

 private:
  [[nodiscard]] at::Tensor mix(const MixerInputs& inputs, Tensors& state) const override {
    if (inputs.rest.is_cuda()) choose_gpu_kernels(inputs.rest.requires_grad());
    const auto sequences = inputs.layout.sequences();
    const LengthGroups groups(inputs.layout);
    Tensors outputs, outgoing(inputs.layout.slots_out());
    for (const at::Tensor& rows : groups.divided(inputs.rest)) {
      const std::vector<size_t>& members = groups.members(outputs.size());
      const int64_t slot_in = sequences[members[0]].state_in;
      const at::Tensor past =
          slot_in == kernels::kNoState ? at::Tensor() : state.at(slot_in).view({2, heads_, -1, head_size_});
      at::Tensor qkv = rows.unflatten(2, {3, heads_, -1}).permute({2, 0, 3, 1, 4});
      if (frequencies_)
        qkv = with_rotary_positions(qkv, inputs.weight(*frequencies_).detach()[0], past.defined() ? past.size(2) : 0);
      const auto [y, kv] = attend(qkv, past);
      outputs.push_back(y);
      for (int64_t member = 0; member < std::ssize(members); ++member) {
        const int64_t slot = sequences[members[member]].state_out;
        if (slot != kernels::kNoState)
          outgoing[slot] = kv.select(1, member).clone(at::MemoryFormat::Contiguous).view({2 * heads_, -1});
      }
    }
    state = outgoing;
    return groups.joined(outputs).flatten(1);
  }

  int64_t width_, heads_, head_size_;
  std::optional<WeightId> frequencies_;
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
