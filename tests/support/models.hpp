#pragma once

#include <c10/core/GradMode.h>

#include "models/autograd/libtorch.hpp"
#include "models/autograd/trainable_model.hpp"
#include "models/prepared_model.hpp"
#include "tests/support/tensors.hpp"

namespace dnamamba::test {

// One of each kind of block, mostly at a width that is no multiple of any vector.
inline std::vector<models::Config> small_configs() {
  const auto with = [](io::Json ssm) { return models::Config{.layers = 2, .width = 21, .ssm = std::move(ssm)}; };
  models::Config hybrid{.layers = 2, .width = 16, .mlp_width = 30, .attention_layers = {0}};
  hybrid.attention = {{"num_heads", 2}, {"causal", true}};
  return {with(io::Json::object()),
          with({{"d_conv", 2}, {"d_state", 3}, {"expand", 1}, {"dt_rank", 5}}),
          with({{"layer", "Mamba2"}, {"d_state", 5}, {"headdim", 7}}),
          with({{"layer", "Mamba3"}, {"d_state", 8}, {"headdim", 14}}),
          with({{"layer", "Mamba3"},
                {"d_state", 4},
                {"headdim", 21},
                {"is_mimo", true},
                {"mimo_rank", 3},
                {"rope_fraction", 1.0}}),
          with({{"layer", "GatedDeltaNet"}, {"num_heads", 3}, {"head_dim", 5}, {"allow_neg_eigval", true}}),
          {.layers = 2, .width = 12, .ssm = {{"layer", "Transformer"}, {"num_heads", 2}}},
          hybrid};
}

// It shares the parameter's memory.
inline at::Tensor tensor_of(const models::Parameter& parameter) {
  return as_tensor(parameter.values).view(parameter.shape);
}

// With an embedding large enough to give sharp logits.
inline models::Model small_model(models::Config config = small_configs()[0]) {
  models::Model model(std::move(config), models::fresh_weights(3));
  tensor_of(model.backbone_parameters().front()).mul_(10);
  return model;
}

// A model on a back end, with tensors in and out. While gradients are on it runs as training does, and otherwise as
// inference does.
class Running {
 public:
  explicit Running(models::Model source, const Backend& backend = devices()[0])
      : model(std::move(source)), trainable(model, backend.torch_arena(), backend.precision), backend_(backend) {}
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;

  [[nodiscard]] models::PreparedModel prepared() const { return {model, backend_.arena(), backend_.precision}; }
  [[nodiscard]] const models::TrainedParameters& parameters() const { return trainable.parameters(); }

  [[nodiscard]] models::Layout layout(const std::vector<kernels::Sequence>& sequences) const {
    return model.backbone().layout(sequences, backend_.arena());
  }

  at::Tensor features(const at::Tensor& ids, const models::Layout& layout,
                      models::TensorState& state,  // NOLINT(modernize-use-nodiscard)
                      std::optional<int64_t> layers = {}) const {
    const models::Array own = as_array(
        ids.to(backend_.device, model.backbone().tokeniser().id_type() == models::Type::int32 ? at::kInt : at::kByte)
            .contiguous());
    if (c10::GradMode::is_enabled()) return trainable.features(own, layout, state, layers);
    models::State arrays;
    for (const models::Tensors& block : state) arrays.push_back(models::as_arrays(block));
    const models::Array result = prepared().features(own, layout, arrays, layers);
    state.clear();
    for (const models::BlockState& block : arrays) state.push_back(models::as_tensors(block));
    return as_tensor(result);
  }

  // From zero state, and by default as one sequence.
  [[nodiscard]] at::Tensor features(const at::Tensor& ids, std::vector<kernels::Sequence> sequences = {},
                                    std::optional<int64_t> layers = {}) const {
    if (sequences.empty()) sequences = {{ids.numel()}};
    models::TensorState state;
    return features(ids, layout(sequences), state, layers);
  }

  [[nodiscard]] at::Tensor apply(models::HeadKind kind, const at::Tensor& features, const models::Layout& layout,
                                 const models::Marks& marks = {}) const {
    if (c10::GradMode::is_enabled()) return trainable.apply(kind, features, layout, marks);
    return as_tensor(prepared().apply(kind, as_array(features.contiguous()), layout, marks));
  }

  [[nodiscard]] at::Tensor hidden(const at::Tensor& features) const {
    return apply(models::HeadKind::hidden, features, layout({{features.size(0)}}));
  }

  [[nodiscard]] at::Tensor logits(const at::Tensor& features) const {
    return apply(models::HeadKind::language, features, layout({{features.size(0)}}));
  }

  models::Model model;
  models::TrainableModel trainable;

 private:
  Backend backend_;
};

}  // namespace dnamamba::test
