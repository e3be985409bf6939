#include "models/backbone.hpp"

#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>

#include <algorithm>

#include "models/autograd/layers.hpp"
#include "models/blocks/bidirectional.hpp"
#include "models/ops/gemm.hpp"
#include "models/ops/operations.hpp"

namespace dnamamba::models {
namespace {

// The gradient is a product with a one-hot matrix, because libtorch's own uses float atomics.
at::Tensor embed(const at::Tensor& table, const at::Tensor& tokens) {
  return differentiate({table}, [&](bool) {
    return Pass{{look_up(table, tokens)}, [tokens, rows = table.size(0)](const Tensors& d_out) {
                  const at::Tensor one_hot = tokens.unsqueeze(1).eq(at::arange(rows, tokens.options())).to(at::kFloat);
                  return Tensors{sum_over_rows(one_hot, d_out[0])};
                }};
  })[0];
}

}  // namespace

Backbone::Backbone(const Config& config, const ParameterScope& scope)
    : config_(config),
      embedding_(scope.add("embedding.weight", {config.vocabulary_rows, config.width}, Role::matrix, normal(0.02))),
      final_norm_(add_norm(scope, "norm_f", config.width)),
      scan_load_{2 * config.width, mixer_of(config).gpu_segments} {
  for (int64_t layer = 0; layer < config.layers; ++layer) {
    const ParameterScope inside = scope.inside("layers." + std::to_string(layer));
    const auto make_mixer =
        config.attention_layers.contains(layer) ? make_attention_block : mixer_of(config).make_block;
    blocks_.push_back(config.bidirectional ? make_bidirectional_block(make_mixer, config, inside)
                                           : make_mixer(config, inside));
    if (config.mlp_width > 0) blocks_.push_back(make_mlp_block(config, inside));
  }
}

at::Tensor Backbone::features(const at::Tensor& tokens, const Layout& layout, at::ScalarType precision, State& state,
                              std::optional<int64_t> layers) const {
  if (layout.slots_in() == 0) state.clear();
  state.resize(blocks_.size());
  at::Tensor given = one_strand(tokens, layout, precision, state, layers);
  if (!config_.equivariant) return given;
  at::Tensor other = one_strand(complemented(mirrored(tokens, layout)), layout, precision, state, layers);
  // After an odd number of turns, it is the other strand's rows that lie in the order given.
  if (config_.flips_residual && layers.value_or(config_.layers) % 2 == 1) std::swap(given, other);
  return at::cat({given, mirrored(other, layout)}, 1);
}

at::Tensor Backbone::one_strand(const at::Tensor& tokens, const Layout& layout, at::ScalarType precision, State& state,
                                std::optional<int64_t> layers) const {
  at::Tensor residual =
      kmers_ ? kmers_->added_to(embed(embedding_, KmerTables::tokens(tokens)), tokens) : embed(embedding_, tokens);
  const int64_t blocks_per_layer = std::ssize(blocks_) / config_.layers;
  for (int64_t i = 0; i < layers.value_or(config_.layers) * blocks_per_layer; ++i) {
    if (config_.flips_residual && i % blocks_per_layer == 0) residual = mirrored(residual, layout).flip(1);
    residual = blocks_[i]->forward(residual, layout, precision, state[i]);
  }
  if (layers) return residual;
  if (residual.requires_grad()) return normalised(residual);
  normalise_in_place(residual);
  return residual;
}

at::Tensor Backbone::mean_of_strands(const at::Tensor& features) const {
  return config_.equivariant ? features.unflatten(1, {2, config_.width}).mean(1) : features;
}

at::Tensor Backbone::logits(const at::Tensor& features) const {
  at::Tensor table = embedding_ * final_norm_;
  if (config_.equivariant) {
    const at::Tensor tokens = at::arange(table.size(0), table.options().dtype(at::kLong));
    table = at::cat({table, table.index_select(0, complemented(tokens))}, 1);
  }
  return features.mm(table.t());
}

std::vector<Stepper> Backbone::steppers(const at::Tensor& residual, int64_t context) const {
  std::vector<Stepper> all;
  all.reserve(blocks_.size());
  for (const auto& block : blocks_) all.push_back(block->stepper(residual, context));
  return all;
}

// The residual, the features, and the logits with what is made of them.
int64_t Backbone::bytes_outside_blocks() const {
  const size_t widths = config_.equivariant ? 6 : 2;
  return static_cast<int64_t>(widths * final_norm_.nbytes() + 4 * sizeof(float) * embedding_.size(0));
}

int64_t Backbone::inference_bytes_per_row(at::ScalarType precision) const {
  int64_t working = kmers_ ? kmers_->bytes_per_row() : 0;
  for (const auto& block : blocks_) working = std::max(working, block->memory(precision).working);
  // Here the features replace the residual.
  return bytes_outside_blocks() - static_cast<int64_t>(final_norm_.nbytes()) + working;
}

int64_t Backbone::training_bytes_per_row(at::ScalarType precision) const {
  int64_t kept = kmers_ ? kmers_->bytes_per_row() : 0, backward = 0;
  for (const auto& block : blocks_) {
    const BlockMemory memory = block->memory(precision);
    kept += (config_.equivariant ? 2 : 1) * memory.kept;
    backward = std::max(backward, memory.backward);
  }
  return loss_bytes_per_row() + kept + backward;
}

at::Tensor pool(const at::Tensor& x, const at::Tensor& mask, const Layout& layout) {
  return differentiate({x}, [&](bool) {
    return Pass{{masked_sum(layout, x.contiguous(), mask)}, [mask, layout](const Tensors& d_out) {
                  return Tensors{d_out[0].repeat_interleave(layout.lengths(), 0, mask.numel()).mul_(mask.unsqueeze(1))};
                }};
  })[0];
}

}  // namespace dnamamba::models
